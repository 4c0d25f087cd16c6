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

-- When a pipeline had its table. Pipelines with other states read this too. Times are the source server's.
CREATE TABLE IF NOT EXISTS tenancies (
  pipeline     INT UNSIGNED NOT NULL PRIMARY KEY,
  took_at      DATETIME(6) NULL,                    -- a consumer last started
  accounted_at DATETIME(6) NOT NULL                 -- it repeats no call that another pipeline made before this
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The token that opens the web page, for a pipeline without admin.token.
CREATE TABLE IF NOT EXISTS page_tokens (
  pipeline VARBINARY(64) NOT NULL PRIMARY KEY,      -- its name
  token    VARBINARY(64) NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;
