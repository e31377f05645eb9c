//! Which certificate authorities our connections trust.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

/// A system with no store gives an empty one, which still serves with a private CA or without TLS.
static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// The system's roots, and those in the PEM file `ca_file`.
pub(crate) fn roots(ca_file: Option<&Path>) -> anyhow::Result<RootCertStore> {
    let mut roots = SYSTEM_ROOTS.clone();
    if let Some(path) = ca_file {
        add_file(&mut roots, path).with_context(|| format!("cannot use the CA file {}", path.display()))?;
    }
    Ok(roots)
}

fn add_file(roots: &mut RootCertStore, path: &Path) -> anyhow::Result<()> {
    let bytes = std::fs::read(path)?;
    let pem = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).collect::<Result<_, _>>()?;
    ensure!(!certificates.is_empty(), "it holds no PEM certificate");
    for certificate in certificates {
        roots.add(certificate)?;
    }
    Ok(())
}

/// A client that verifies the server's name and chain against [`roots`].
pub(crate) fn client_config(ca_file: Option<&Path>) -> anyhow::Result<Arc<ClientConfig>> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots(ca_file)?)
        .with_no_client_auth();
    Ok(Arc::new(config))
}
