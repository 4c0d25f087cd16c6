import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.Index;
import jakarta.persistence.Table;
import jakarta.persistence.Version;
import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.time.ZoneId;
import org.hibernate.annotations.SoftDelete;

/** An entity that knows nothing of binlane. Each update writes the whole row, the status too. */
@Entity
@Table(name = "transfers", indexes = @Index(columnList = "status, executeAt"))
@SoftDelete
public class Transfer {
    enum Status { DELAY, PREPARATION, PROCESSING, DONE, FAILED, CANCELLED }

    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    @Version
    long version;

    @Enumerated(EnumType.STRING)
    Status status;

    long userId;
    BigDecimal amount;
    String accountNo;
    String memo;
    LocalDateTime executeAt;

    static Transfer dueNow(long userId) {
        var transfer = new Transfer();
        transfer.status = Status.DELAY;
        transfer.userId = userId;
        transfer.amount = new BigDecimal("10500.00");
        transfer.accountNo = "3333011234567";
        transfer.executeAt = LocalDateTime.now(ZoneId.of("Asia/Seoul"));
        return transfer;
    }

    boolean mayBeWithdrawn() {
        return status == Status.DELAY || status == Status.PREPARATION;
    }

    boolean hasEnded() {
        return status == Status.DONE || status == Status.FAILED;
    }
}
