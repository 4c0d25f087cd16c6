-- Records come in the order in which the statement changed the rows.
UPDATE transfers SET status = 'PREPARATION' ORDER BY reference;
