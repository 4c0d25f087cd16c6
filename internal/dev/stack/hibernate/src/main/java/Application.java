import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;

/**
 * A payment application that books 2,000 transfers, and changes them while they are being paid.
 * Its one argument is a JDBC URL.
 *
 * <p>It creates its table, books most of the transfers, and prints "booked". Each line of its input is then
 * the id of a transfer that is at the bank. For each, a thread loads a transfer, prints "loaded", thinks, and
 * writes. Each write is printed as "ACTION ID STATUS OUTCOME", with the status that was loaded, and the
 * outcome "committed" or "stale".
 *
 * <p>When the input ends, it books a last transfer for each user, and exits once those have ended.
 * Any other failure than a stale write, such as a deadlock or a lock timeout, ends it with status 1.
 */
public final class Application {
    private static final int TRANSFERS = 2000;
    private static final int USERS = 200;
    private static final int BOOKED_AHEAD = 1400;
    private static final int LEFT_OPEN = 21;
    private static final int THREADS = 8;
    private static final int LONGEST_THOUGHT_MILLIS = 30;

    private final SessionFactory database;
    private final AtomicInteger bookings = new AtomicInteger();
    private final AtomicInteger leftForTheSpike = new AtomicInteger(TRANSFERS - BOOKED_AHEAD - USERS);

    private Application(SessionFactory database) {
        this.database = database;
    }

    public static void main(String[] args) throws InterruptedException {
        Logger.getLogger("").setLevel(Level.WARNING);
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.exit(1);
        });
        var configuration = new Configuration()
            .addAnnotatedClass(Transfer.class)
            .setProperty("hibernate.connection.url", args[0])
            .setProperty("hibernate.hbm2ddl.auto", "create-only");
        try (SessionFactory database = configuration.buildSessionFactory()) {
            new Application(database).run();
        }
    }

    private void run() throws InterruptedException {
        book(BOOKED_AHEAD);
        // These stay open for the whole spike, so they are stale however the threads are timed.
        List<Form> leftOpen = new ArrayList<>();
        Form.Action[] actions = Form.Action.values();
        for (int id = 1; id <= LEFT_OPEN; id++) {
            leftOpen.add(new Form(database, actions[id % actions.length], id));
        }
        System.out.println("booked");
        workThroughTheSpike();
        leftOpen.forEach(Form::submit);
        book(USERS).forEach(this::awaitEnd);
    }

    private void workThroughTheSpike() throws InterruptedException {
        ExecutorService threads = Executors.newFixedThreadPool(THREADS);
        var input = new BufferedReader(new InputStreamReader(System.in));
        input.lines().map(Long::valueOf).forEach(id -> threads.execute(() -> workBeside(id)));
        threads.shutdown();
        threads.awaitTermination(1, TimeUnit.DAYS);
    }

    private void workBeside(long atTheBank) {
        if (leftForTheSpike.getAndDecrement() > 0) {
            book(1);
        }
        var random = ThreadLocalRandom.current();
        long id = switch (random.nextInt(4)) {
            case 0 -> atTheBank;
            case 1 -> atTheBank + USERS; // the same user's next, which is about to be claimed
            default -> random.nextLong(LEFT_OPEN, bookings.get()) + 1;
        };
        Form.Action action = switch (random.nextInt(4)) {
            case 0 -> Form.Action.CANCEL;
            case 1 -> Form.Action.DELETE;
            default -> Form.Action.EDIT;
        };
        var form = new Form(database, action, id);
        System.out.println("loaded");
        pause(random.nextInt(LONGEST_THOUGHT_MILLIS));
        form.submit();
    }

    /** The users take turns. */
    private List<Transfer> book(int count) {
        List<Transfer> transfers = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            transfers.add(Transfer.dueNow(1 + bookings.getAndIncrement() % USERS));
        }
        database.inTransaction(session -> transfers.forEach(session::persist));
        return transfers;
    }

    private void awaitEnd(Transfer transfer) {
        while (!database.fromTransaction(session -> session.find(Transfer.class, transfer.id)).hasEnded()) {
            pause(50);
        }
    }

    private static void pause(int millis) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
    }
}
