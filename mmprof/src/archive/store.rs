//! An object store behind blocking calls, each with a time limit and a plain error.

use anyhow::{Result, anyhow};
use futures::stream::{BoxStream, StreamExt};
use object_store::path::Path as ObjectPath;
use object_store::{MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use std::cell::Cell;
use std::io::{self, Read, Write};
use std::time::Duration;

/// The least that S3 allows.
const PART_SIZE: usize = 5 << 20;
/// How long each step of cleaning up may take after a failure.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Store {
    objects: Box<dyn ObjectStore>,
    pub(super) address: String,
    runtime: tokio::runtime::Runtime,
    timeout: Cell<Duration>,
}

impl Store {
    pub(super) fn new(
        objects: Box<dyn ObjectStore>,
        address: String,
        timeout: Duration,
    ) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { objects, address, runtime, timeout: Cell::new(timeout) })
    }

    fn wait<T>(&self, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        let limit = self.timeout.get();
        let cause =
            match self.runtime.block_on(async { tokio::time::timeout(limit, request).await }) {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(error)) => explain(&error),
                Err(_) => format!("no answer within {limit:?}; on a slow line, raise `--timeout`"),
            };
        if limit != Duration::MAX {
            self.timeout.set(limit.min(CLEANUP_TIMEOUT));
        }
        Err(anyhow!("cannot use the store `{}`: {cause}", self.address))
    }

    pub(super) fn list(&self, prefix: Option<&ObjectPath>) -> Result<Vec<ObjectMeta>> {
        let mut listing = self.objects.list(prefix);
        std::iter::from_fn(|| self.wait(async { listing.next().await.transpose() }).transpose())
            .collect()
    }

    /// `None` if there is no such object.
    pub(super) fn download(&self, path: &ObjectPath) -> Result<Option<Download<'_>>> {
        self.wait(async {
            match self.objects.get(path).await {
                Ok(found) => Ok(Some(Download {
                    store: self,
                    chunks: found.into_stream().map(|chunk| chunk.map(Vec::from)).boxed(),
                    chunk: io::Cursor::default(),
                })),
                Err(error @ object_store::Error::NotFound { .. })
                    if !error.to_string().contains("NoSuchBucket") =>
                {
                    Ok(None)
                }
                Err(error) => Err(error),
            }
        })
    }

    /// Writes a small object in one request. Returns `false` if it exists and may not be replaced.
    pub(super) fn commit(&self, path: &ObjectPath, bytes: Vec<u8>, replace: bool) -> Result<bool> {
        let mode = if replace { PutMode::Overwrite } else { PutMode::Create };
        self.wait(async {
            match self.objects.put_opts(path, bytes.into(), mode.into()).await {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                result => result.map(|_| true),
            }
        })
    }

    /// Streams what `produce` writes. The object appears whole or not at all.
    pub(super) fn upload(
        &self,
        path: &ObjectPath,
        produce: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let mut upload = Upload { store: self, path, part: Vec::new(), parts: None };
        let result = produce(&mut upload).and_then(|()| upload.finish());
        if let (Err(_), Some(parts)) = (&result, &mut upload.parts) {
            let _ = self.wait(parts.abort());
        }
        result
    }

    pub(super) fn delete(&self, path: &ObjectPath) -> Result<()> {
        self.wait(async {
            match self.objects.delete(path).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                result => result,
            }
        })
    }
}

/// S3's errors are pages of XML, and the library's repeat themselves at each level.
fn explain(error: &object_store::Error) -> String {
    let text = error.to_string();
    let root_cause = anyhow::Chain::new(error).last().map(ToString::to_string).unwrap_or_default();
    match text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')) {
        Some(("NoSuchBucket", _)) => {
            "the bucket does not exist; create it, or check its name and the endpoint".to_owned()
        }
        Some((
            code @ ("InvalidAccessKeyId"
            | "SignatureDoesNotMatch"
            | "AccessDenied"
            | "ExpiredToken"),
            _,
        )) => {
            format!(
                "the server refused the credentials ({code}); check the AWS variables and the bucket's policy"
            )
        }
        None if text.contains("HTTP error") => format!(
            "the connection failed or was lost ({root_cause}); check the endpoint and try again"
        ),
        _ => text,
    }
}

pub(super) struct Download<'a> {
    store: &'a Store,
    chunks: BoxStream<'static, object_store::Result<Vec<u8>>>,
    chunk: io::Cursor<Vec<u8>>,
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            match self
                .store
                .wait(async { self.chunks.next().await.transpose() })
                .map_err(io::Error::other)?
            {
                Some(chunk) => self.chunk = io::Cursor::new(chunk),
                None => {
                    // A finished stream must not be asked again.
                    self.chunks = futures::stream::empty().boxed();
                    break;
                }
            }
        }
        self.chunk.read(buffer)
    }
}

struct Upload<'a> {
    store: &'a Store,
    path: &'a ObjectPath,
    part: Vec<u8>,
    /// Started only for an object of more than one part.
    parts: Option<Box<dyn MultipartUpload>>,
}

impl Upload<'_> {
    fn send_part(&mut self) -> Result<()> {
        let parts = match &mut self.parts {
            Some(parts) => parts,
            None => {
                self.parts.insert(self.store.wait(self.store.objects.put_multipart(self.path))?)
            }
        };
        let part = std::mem::take(&mut self.part);
        self.store.wait(async { parts.put_part(part.into()).await })
    }

    fn finish(&mut self) -> Result<()> {
        if self.parts.is_some() {
            self.send_part()?;
        }
        match &mut self.parts {
            Some(parts) => self.store.wait(parts.complete()),
            None => self
                .store
                .wait(self.store.objects.put(self.path, std::mem::take(&mut self.part).into())),
        }
        .map(drop)
    }
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART_SIZE && !bytes.is_empty() {
            self.send_part().map_err(io::Error::other)?;
        }
        self.part.write(&bytes[..bytes.len().min(PART_SIZE - self.part.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
