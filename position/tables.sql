-- The tables of a Store. binlane's state has them too, so a change here needs a migration there.

CREATE TABLE IF NOT EXISTS checkpoints (
  reader     VARBINARY(255) NOT NULL PRIMARY KEY,
  checkpoint MEDIUMBLOB NOT NULL,
  layouts    BINARY(32) NOT NULL,                   -- the SHA-256 of its row in checkpoint_layouts
  fence      BIGINT UNSIGNED NOT NULL,
  gap_cause  VARCHAR(32) NULL,
  gap_detail TEXT NULL,
  saved_at   DATETIME(6) NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

-- Apart from the checkpoint, since each save of that is logged whole, and these rarely change.
CREATE TABLE IF NOT EXISTS checkpoint_layouts (
  reader  VARBINARY(255) NOT NULL PRIMARY KEY,
  layouts MEDIUMBLOB NOT NULL
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;

CREATE TABLE IF NOT EXISTS named_checkpoints (
  reader     VARBINARY(255) NOT NULL,
  name       VARBINARY(256) NOT NULL,
  checkpoint MEDIUMBLOB NOT NULL,
  saved_at   DATETIME(6) NOT NULL,
  PRIMARY KEY (reader, name)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4;
