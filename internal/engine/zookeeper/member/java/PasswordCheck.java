package drover;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.data.Id;
import org.apache.zookeeper.server.ServerCnxn;
import org.apache.zookeeper.server.auth.DigestAuthenticationProvider;

/**
 * Takes the place of the scheme "digest", the one login that every client library has. The stock one accepts any
 * password. This one checks that of the user "default", and marks the connection as {@link Admitted}. Other users are
 * identities for ACLs as before, and admit nobody.
 */
public final class PasswordCheck extends DigestAuthenticationProvider {
    private static final String USER = "default:";
    private static final Id SUPERUSER = new Id("super", "");
    private static final long SWEEP_MILLIS = 1000;

    /** The agent keeps the SHA-256 of each valid password here, one to a line. */
    private final Path passwords = Path.of(System.getProperty("zookeeper.drover.passwords"));

    private final Map<ServerCnxn, String> hashOf = Collections.synchronizedMap(new WeakHashMap<>());

    public PasswordCheck() {
        Thread sweeper = new Thread(this::closeOutdatedConnections, "PasswordSweeper");
        sweeper.setDaemon(true);
        sweeper.start();
    }

    @Override
    public Code handleAuthentication(ServerCnxn connection, byte[] login) {
        boolean isDefault = new String(login, ISO_8859_1).startsWith(USER);
        if (isDefault && !checkPassword(connection, login)) {
            return Code.AUTHFAILED;
        }
        Code outcome = super.handleAuthentication(connection, login);
        if (isDefault || connection.getAuthInfo().contains(SUPERUSER)) {
            connection.addAuthInfo(Admitted.ID);
        }
        return outcome;
    }

    /** An ACL holds a digest of the password that was current. Its znode must stay open to the user after a change. */
    @Override
    public boolean matches(String id, String granted) {
        return id.startsWith(USER) && granted.startsWith(USER) || super.matches(id, granted);
    }

    private boolean checkPassword(ServerCnxn connection, byte[] login) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            digest.update(login, USER.length(), login.length - USER.length());
            String hash = String.format("%064x", new BigInteger(1, digest.digest()));
            if (!Files.readAllLines(passwords).contains(hash)) {
                return false;
            }
            hashOf.put(connection, hash);
            return true;
        } catch (IOException | NoSuchAlgorithmException cause) {
            throw new IllegalStateException(cause); // The server logs it, and refuses the login.
        }
    }

    private void closeOutdatedConnections() {
        for (List<String> swept = List.of(); ; ) {
            try {
                Thread.sleep(SWEEP_MILLIS);
                Map<ServerCnxn, String> open;
                List<String> valid;
                synchronized (hashOf) {
                    valid = Files.readAllLines(passwords);
                    open = valid.equals(swept) ? Map.of() : new HashMap<>(hashOf);
                }
                for (Map.Entry<ServerCnxn, String> entry : open.entrySet()) {
                    if (!valid.contains(entry.getValue())) {
                        hashOf.remove(entry.getKey());
                        entry.getKey().close(ServerCnxn.DisconnectReason.CONNECTION_CLOSE_FORCED);
                    }
                }
                swept = valid;
            } catch (IOException | RuntimeException cause) {
                System.err.println("cannot close the connections of old passwords: " + cause);
            } catch (InterruptedException stopping) {
                return;
            }
        }
    }
}
