ALTER TABLE transfers CHANGE memo note TEXT;
