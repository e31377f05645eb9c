//! A PgBouncer in transaction mode, with two server connections.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;

use percent_encoding::percent_decode_str;
use tempfile::TempDir;
use url::{Position, Url};

use super::{Port, Running, tool, until};

const NOBODY: u32 = 65534;

pub struct PgBouncer {
    _process: Running,
    server: String,
    port: Port,
    _folder: TempDir,
}

impl PgBouncer {
    /// It looks users up as the administrator, and asks them for no password.
    pub fn before(admin_url: &Url) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), Port::reserve());
        let (host, admin) = (admin_url.host_str().unwrap(), admin_url.username());
        let settings = format!(
            "[databases]\n* = host={host} port={} auth_user={admin}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = trust\nauth_file = users\nmax_client_conn = 500\n\
             pool_mode = transaction\ndefault_pool_size = 2\nmax_db_connections = 2\n",
            admin_url.port().unwrap_or(5432),
            port.number,
        );
        let password = percent_decode_str(admin_url.password().unwrap_or_default()).decode_utf8_lossy();
        fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
        fs::write(folder.path().join("users"), format!("\"{admin}\" \"{}\"\n", password.replace('"', "\"\""))).unwrap();

        let mut command = tool("pgbouncer", folder.path());
        command
            .arg("pgbouncer.ini")
            .env("LD_LIBRARY_PATH", std::env::var("DEV_UNPACKED_LIBRARIES").unwrap_or_default());
        // It refuses to run as root.
        if folder.path().metadata().unwrap().uid() == 0 {
            chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        let mut process = Running::spawn(&mut command, &folder.path().join("log"));
        until("PgBouncer to start", || {
            assert!(process.status().is_none(), "{}", process.log());
            process.log().contains("process up")
        });
        let server = format!("@{}/", &admin_url[Position::BeforeHost..Position::AfterPort]);
        Self { _process: process, server, port, _folder: folder }
    }

    /// Leads a URL of the server through the pooler. Any other text stays as it is.
    pub fn divert(&self, text: &str) -> String {
        text.replace(&self.server, &format!("@{}/", self.port.address()))
    }
}
