-- XA rows are logged at the prepare, and count from the commit.
XA START 'undone';
UPDATE transfers SET status = 'PREPARATION' WHERE id = 1;
XA END 'undone';
XA PREPARE 'undone';
XA ROLLBACK 'undone';

XA START 'late';
UPDATE transfers SET status = 'PREPARATION' WHERE id = 2;
XA END 'late';
XA PREPARE 'late';

XA START 'quick';
UPDATE transfers SET status = 'PREPARATION' WHERE id = 3;
XA END 'quick';
XA COMMIT 'quick' ONE PHASE;

XA COMMIT 'late';
