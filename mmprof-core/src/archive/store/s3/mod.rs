//! A store on S3, behind blocking calls, each with a time limit and a plain error.

mod transport;

use crate::archive::error::{ArchiveError, Result};
use crate::archive::key::{Key, ObjectName};
use crate::archive::store::interface::{Listing, Object, Produce, Store, TimeLimits};
use crate::error::BoxError;
use futures::stream::{BoxStream, StreamExt};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::buffered::BufWriter;
use object_store::client::HttpError;
use object_store::path::Path as ObjectPath;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use std::error::Error;
use std::io::{self, Read, Write};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use transport::{Connector, ErrorReply, Failure, causes};

/// The minimum part size that S3 allows.
const PART_SIZE: usize = 5 << 20;
const READERS: usize = 16;

pub(in crate::archive) struct S3Store {
    objects: Arc<dyn ObjectStore>,
    address: String,
    runtime: tokio::runtime::Runtime,
    failure: OnceLock<Arc<BoxError>>,
}

impl S3Store {
    /// Opens the store at `url`, which must start with `s3://`.
    pub(in crate::archive) fn open(
        url: &str,
        instance_credentials: bool,
        time_limits: TimeLimits,
    ) -> Result<Self> {
        let path = &url["s3://".len()..];
        let (bucket, prefix) = path.split_once('/').unwrap_or((path, ""));
        let builder = AmazonS3Builder::from_env().with_bucket_name(bucket);
        let value = |setting| builder.get_config_value(&setting).filter(|value| !value.is_empty());
        let has = |setting| value(setting).is_some();

        // With none of these, the library would go on to ask the metadata service.
        let has_credentials = (has(Setting::AccessKeyId) && has(Setting::SecretAccessKey))
            || (has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn));
        if !has_credentials && !instance_credentials {
            return Err(ArchiveError::NoCredentials { address: url.to_owned() });
        }
        let endpoint = value(Setting::S3Endpoint).or_else(|| value(Setting::Endpoint));
        // The library's retries still handle interrupted downloads and errors inside a success
        // response.
        let retry = object_store::RetryConfig {
            max_retries: if time_limits.retry.is_zero() { 0 } else { 3 },
            retry_timeout: Duration::MAX,
            ..Default::default()
        };
        let builder = builder
            .with_retry(retry)
            .with_http_connector(Connector(time_limits))
            .with_allow_http(endpoint.is_some_and(|url| url.starts_with("http://")));
        let unusable = |cause: BoxError| ArchiveError::Unavailable {
            address: url.into(),
            cause: cause.into(),
        };
        let bucket = builder.build().map_err(|cause| unusable(cause.into()))?;
        Ok(Self {
            objects: Arc::new(PrefixStore::new(bucket, path_of(prefix)?)),
            address: url.trim_end_matches('/').to_owned(),
            runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            failure: OnceLock::new(),
        })
    }

    fn wait<T, E: Error + 'static>(
        &self,
        request: impl Future<Output = Result<T, E>>,
    ) -> Result<T> {
        self.runtime.block_on(request).map_err(|error| {
            let cause = Arc::new(BoxError::from(explain(&error)));
            self.failure.get_or_init(|| Arc::clone(&cause));
            ArchiveError::Unavailable { address: self.address.clone(), cause }
        })
    }
}

fn path_of(name: &str) -> Result<ObjectPath> {
    ObjectPath::parse(name).map_err(|_| ArchiveError::InvalidName { name: name.to_owned() })
}

impl Store for S3Store {
    fn readers(&self) -> usize {
        READERS
    }

    fn failure(&self) -> Option<ArchiveError> {
        let cause = Arc::clone(self.failure.get()?);
        Some(ArchiveError::Unavailable { address: self.address.clone(), cause })
    }

    fn list(&self, prefix: Option<&Key>, _: Listing) -> Result<Vec<Object>> {
        let prefix = prefix.map(|key| path_of(key.as_str())).transpose()?;
        let (mut listing, mut objects) = (self.objects.list(prefix.as_ref()), Vec::new());
        while let Some(found) = self.wait(async { listing.next().await.transpose() })? {
            if let Ok(name) = ObjectName::new(found.location.into()) {
                objects.push(Object {
                    name,
                    size: found.size,
                    modified: found.last_modified.into(),
                });
            }
        }
        Ok(objects)
    }

    fn download(&self, name: &ObjectName) -> Result<Option<Box<dyn Read + '_>>> {
        let path = &path_of(name.as_str())?;
        self.wait(async {
            match self.objects.get(path).await {
                Ok(found) => Ok(Some(Box::new(Download {
                    store: self,
                    chunks: found.into_stream().map(|chunk| chunk.map(Vec::from)).boxed(),
                    chunk: io::Cursor::default(),
                }) as _)),
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                Err(error) => Err(error),
            }
        })
    }

    fn commit(&self, name: &ObjectName, bytes: Vec<u8>, replace: bool) -> Result<bool> {
        let path = &path_of(name.as_str())?;
        let mode = if replace { PutMode::Overwrite } else { PutMode::Create };
        self.wait(async {
            match self.objects.put_opts(path, bytes.into(), mode.into()).await {
                Err(object_store::Error::AlreadyExists { .. }) => Ok(false),
                result => result.map(|_| true),
            }
        })
    }

    fn upload(&self, name: &ObjectName, produce: Produce<'_>) -> Result<()> {
        let path = &path_of(name.as_str())?;
        let writer = BufWriter::with_capacity(Arc::clone(&self.objects), path.clone(), PART_SIZE);
        let mut upload = Upload { store: self, writer: writer.with_max_concurrency(1) };
        if let Err(error) = produce(&mut upload) {
            let _ = self.wait(upload.writer.abort());
            return Err(error);
        }
        // If the reply is lost, the next request finds no upload to complete. No one else writes
        // this name, so an object there is ours.
        let completed = self.wait(upload.writer.shutdown());
        completed.or_else(|error| self.wait(self.objects.head(path)).map(drop).map_err(|_| error))
    }

    fn delete(&self, name: &ObjectName) -> Result<()> {
        let path = &path_of(name.as_str())?;
        self.wait(async {
            match self.objects.delete(path).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                result => result,
            }
        })
    }
}

/// Finds the cause of an error. The library's own messages repeat themselves at each level.
fn explain(error: &(dyn Error + 'static)) -> String {
    if let Some(failure) = causes(error).find_map(|it| it.downcast_ref::<Failure>()) {
        return failure.to_string();
    }
    if let Some(error) = causes(error).find_map(|it| it.downcast_ref::<HttpError>()) {
        return Failure::lost(error).to_string();
    }
    // The library has the server's reply only as text.
    let text = error.to_string();
    match text.find("<Error>").and_then(|start| quick_xml::de::from_str(&text[start..]).ok()) {
        Some(ErrorReply { code, message }) => {
            format!("the server refused the request ({code}): {message}")
        }
        None => text,
    }
}

struct Download<'a> {
    store: &'a S3Store,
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
                    // A finished stream must not be polled again.
                    self.chunks = futures::stream::empty().boxed();
                    break;
                }
            }
        }
        self.chunk.read(buffer)
    }
}

struct Upload<'a> {
    store: &'a S3Store,
    writer: BufWriter,
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(PART_SIZE)];
        self.store.wait(self.writer.put(bytes.to_vec().into())).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
