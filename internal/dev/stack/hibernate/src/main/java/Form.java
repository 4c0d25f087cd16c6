import jakarta.persistence.OptimisticLockException;
import java.util.UUID;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.StaleStateException;

/** One change to a transfer: it is loaded in one transaction, and written in a later one. */
final class Form {
    enum Action { EDIT, CANCEL, DELETE }

    private final Session session;
    private final Action action;
    /** Null if the transfer is deleted, or not booked yet. */
    private final Transfer transfer;

    Form(SessionFactory database, Action action, long id) {
        this.action = action;
        session = database.openSession();
        session.beginTransaction();
        transfer = session.find(Transfer.class, id);
        session.getTransaction().commit();
    }

    /** Makes the change if the transfer, as it was loaded, allows it. */
    void submit() {
        try (session) {
            if (transfer == null || action != Action.EDIT && !transfer.mayBeWithdrawn()) {
                return;
            }
            Transfer.Status loaded = transfer.status;
            String outcome = write();
            System.out.println(action + " " + transfer.id + " " + loaded + " " + outcome);
        }
    }

    private String write() {
        session.beginTransaction();
        switch (action) {
            case EDIT -> transfer.memo = UUID.randomUUID().toString();
            case CANCEL -> transfer.status = Transfer.Status.CANCELLED;
            case DELETE -> session.remove(transfer);
        }
        try {
            session.getTransaction().commit();
            return "committed";
        } catch (OptimisticLockException failure) {
            // Hibernate gives a deadlock this type too.
            if (failure.getCause() instanceof StaleStateException) {
                return "stale";
            }
            throw failure;
        }
    }
}
