package drover;

import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.data.Id;
import org.apache.zookeeper.server.ServerCnxn;
import org.apache.zookeeper.server.auth.AuthenticationProvider;

/** The scheme that the server demands of every connection. Only {@link PasswordCheck} grants it, and no ACL can name it. */
public final class Admitted implements AuthenticationProvider {
    static final Id ID = new Id("drover", "");

    @Override
    public String getScheme() {
        return ID.getScheme();
    }

    @Override
    public Code handleAuthentication(ServerCnxn connection, byte[] login) {
        return Code.AUTHFAILED;
    }

    @Override
    public boolean matches(String id, String granted) {
        return false;
    }

    @Override
    public boolean isAuthenticated() {
        return false;
    }

    @Override
    public boolean isValid(String id) {
        return false;
    }
}
