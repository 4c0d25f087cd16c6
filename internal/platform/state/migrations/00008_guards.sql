-- +goose NO TRANSACTION
-- +goose Up

-- The latest time that the binlog showed a row's removal. A row with that id is a new one afterwards.
CREATE TABLE IF NOT EXISTS removals (
  pipeline    INT UNSIGNED NOT NULL,
  any_row     BOOLEAN NOT NULL,                     -- DDL removed rows without naming them; transfer_id is ''
  transfer_id VARBINARY(1020) NOT NULL,
  place       BLOB NOT NULL,                        -- JSON, as entries.move
  PRIMARY KEY (pipeline, any_row, transfer_id)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- When a pipeline had its table. Pipelines with other states read this too.
-- Times are the source server's, in Unix microseconds.
CREATE TABLE IF NOT EXISTS table_tenures (
  name         VARBINARY(64) NOT NULL PRIMARY KEY,  -- the pipeline's
  accounted_at BIGINT NOT NULL,                     -- it repeats no call that another pipeline made before this
  table_key    VARBINARY(32) NOT NULL DEFAULT '',   -- a digest of the table and its server
  identity     VARBINARY(64) NOT NULL DEFAULT '',   -- the ledger's
  took_at      BIGINT NOT NULL DEFAULT 0            -- when a consumer last said that it had the table
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The token that opens the web page, for a pipeline without admin.token.
CREATE TABLE IF NOT EXISTS page_tokens (
  pipeline VARBINARY(64) NOT NULL PRIMARY KEY,      -- its name
  token    VARBINARY(64) NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- A time whose writes the ledger may have lost, as binlane recover was told.
CREATE TABLE IF NOT EXISTS losses (
  pipeline     INT UNSIGNED NOT NULL,
  recovered_at DATETIME(6) NOT NULL,
  since        DATETIME(6) NOT NULL,
  taken_in     BOOLEAN NOT NULL DEFAULT FALSE,      -- every move from before recovered_at has its entry again
  PRIMARY KEY (pipeline, recovered_at)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- Version 7 kept only the end of the latest loss.
INSERT IGNORE INTO losses (pipeline, recovered_at, since) SELECT id, recovered_at, recovered_at FROM pipelines WHERE recovered_at IS NOT NULL;

-- The outcome that an entry had until a late success came. Its period's export keeps that line.
CREATE TABLE IF NOT EXISTS overturned (
  pipeline     INT UNSIGNED NOT NULL,
  seq          BIGINT UNSIGNED NOT NULL,
  former_state VARCHAR(16) NOT NULL,
  former_at    DATETIME(6) NOT NULL,
  PRIMARY KEY (pipeline, seq)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- What the short audits have found, until it is put right.
CREATE TABLE IF NOT EXISTS findings (
  pipeline    INT UNSIGNED NOT NULL,
  transfer_id VARBINARY(1020) NOT NULL,
  kind        VARBINARY(32) NOT NULL,               -- '' if the transfer only needs another look
  PRIMARY KEY (pipeline, transfer_id, kind)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The findings that an operator has accepted.
CREATE TABLE IF NOT EXISTS acceptances (
  pipeline    INT UNSIGNED NOT NULL,
  transfer_id VARBINARY(1020) NOT NULL,
  kind        VARBINARY(32) NOT NULL,
  digest      BINARY(32) NOT NULL,                  -- of the row's values that were accepted
  PRIMARY KEY (pipeline, transfer_id, kind)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The column whose values are a pipeline's transfer ids.
CREATE TABLE IF NOT EXISTS id_columns (
  name      VARBINARY(64) NOT NULL PRIMARY KEY,     -- the pipeline's
  id_column VARBINARY(256) NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;
