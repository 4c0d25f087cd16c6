ALTER TABLE transfers DROP memo;
