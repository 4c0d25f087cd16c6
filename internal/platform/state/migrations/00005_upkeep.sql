-- +goose NO TRANSACTION
-- +goose Up

-- The latest short audit.
CREATE TABLE IF NOT EXISTS audits (
  pipeline   INT UNSIGNED NOT NULL PRIMARY KEY,
  audited_at DATETIME(6) NOT NULL,
  result     BLOB NOT NULL,                         -- JSON
  bookmark   MEDIUMBLOB NOT NULL                    -- JSON: where the next one goes on
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS prunings (
  pipeline INT UNSIGNED NOT NULL PRIMARY KEY,
  last_seq BIGINT UNSIGNED NOT NULL                 -- each entry up to it is pruned, has nothing to prune, or is spared
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- The entries that pruning has passed, and has to come back to.
CREATE TABLE IF NOT EXISTS spared (
  pipeline  INT UNSIGNED NOT NULL,
  seq       BIGINT UNSIGNED NOT NULL,
  in_use_at DATETIME(6) NOT NULL,                   -- the retention cannot have begun before this
  PRIMARY KEY (pipeline, seq),
  KEY by_time (pipeline, in_use_at)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;
