CREATE TABLE requests (id BIGINT PRIMARY KEY, note TEXT);
CREATE TRIGGER starts AFTER INSERT ON requests FOR EACH ROW UPDATE {schema}.transfers SET status = 'PREPARATION' WHERE id = NEW.id;
