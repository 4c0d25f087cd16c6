-- XA rows are logged at the prepare, and count from the commit.
XA START 'undone';
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
XA END 'undone';
XA PREPARE 'undone';

XA ROLLBACK 'undone';

XA START 'quick';
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
XA END 'quick';
XA COMMIT 'quick' ONE PHASE;

XA START 'Läte', 'branch', 7;
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
XA END 'Läte', 'branch', 7;
XA PREPARE 'Läte', 'branch', 7;

XA COMMIT 'Läte', 'branch', 7;
