//! Sends each request to S3, retries it, and classifies its failure.
//!
//! The library's own retries ignore `Retry-After`, and have one time limit for every kind of
//! failure. A busy server deserves a long wait, and an unreachable one a quick error. The library's
//! error types do not distinguish a missing bucket from a missing object, or say why a listing
//! failed.

use crate::archive::store::interface::TimeLimits;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
use quick_xml::events::Event;
use serde::Deserialize;
use std::error::Error;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const RETRIES_IF_LOST: u32 = 6;
const RETRIES_IF_SILENT: u32 = 1;
/// How long each step of cleaning up may take after a failure.
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("no answer within {0:?}; on a slow line, raise `--timeout`")]
    Silent(Duration),
    #[error("the connection failed or was lost ({0}); check the endpoint and try again")]
    Lost(String),
    #[error("the server is busy or at fault ({status}); try again later, or raise `--retry`")]
    Busy { status: String, retry_after: Duration },
    #[error("the bucket does not exist; create it, or check its name and the endpoint")]
    NoBucket,
    #[error(
        "the server refused the credentials ({0}); check the AWS variables and the bucket's policy"
    )]
    Refused(String),
}

/// The XML in which S3 explains an error.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ErrorReply {
    pub(super) code: String,
    #[serde(default)]
    pub(super) message: String,
}

impl Failure {
    pub(super) fn lost(error: &HttpError) -> Self {
        Self::Lost(causes(error).last().map(ToString::to_string).unwrap_or_default())
    }

    /// Returns the failure that an error reply states, unless it is for the library to handle.
    fn in_reply(body: &[u8]) -> Option<Self> {
        let ErrorReply { code, .. } = quick_xml::de::from_reader(body).ok()?;
        match code.as_str() {
            // S3 says to try these again, although their status blames the client.
            "RequestTimeout"
            | "RequestTimeoutException"
            | "PriorRequestNotComplete"
            | "OperationAborted"
            | "ConditionalRequestConflict"
            | "SlowDown"
            | "Throttling"
            | "ThrottlingException"
            | "RequestLimitExceeded"
            | "IDPCommunicationError" => {
                Some(Self::Busy { status: code, retry_after: Duration::ZERO })
            }
            "NoSuchBucket" => Some(Self::NoBucket),
            "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "AccessDenied" | "ExpiredToken" => {
                Some(Self::Refused(code))
            }
            _ => None,
        }
    }

    fn of_exchange(error: HttpError, limit: Duration) -> Self {
        if error.kind() == HttpErrorKind::Timeout {
            Self::Silent(limit)
        } else {
            Self::lost(&error)
        }
    }
}

#[derive(Debug)]
pub(super) struct Connector(pub(super) TimeLimits);

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // The library's timeout covers a whole download. Ours applies to each chunk.
        let options = options.clone().with_timeout_disabled().with_read_timeout(self.0.timeout);
        let client = ReqwestConnector::default().connect(&options)?;
        Ok(HttpClient::new(Transport {
            client,
            time_limits: self.0,
            has_failed: AtomicBool::new(false),
        }))
    }
}

#[derive(Debug)]
struct Transport {
    client: HttpClient,
    time_limits: TimeLimits,
    /// Set once a request has failed. Later requests only clean up, and must not delay the error
    /// for long.
    has_failed: AtomicBool,
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (mut first_failure, mut backoff) = (None, FIRST_WAIT);
        let (mut times_lost, mut times_silent) = (0, 0);
        loop {
            let failure = match self.attempt(request.clone()).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            let mut wait = jittered(backoff);
            let should_retry = match failure {
                Failure::Silent(_) => {
                    times_silent += 1;
                    times_silent <= RETRIES_IF_SILENT
                }
                Failure::Lost(_) => {
                    times_lost += 1;
                    times_lost <= RETRIES_IF_LOST
                }
                Failure::Busy { retry_after, .. } => {
                    wait = wait.max(retry_after);
                    true
                }
                Failure::NoBucket | Failure::Refused(_) => false,
            };
            let spent = first_failure.get_or_insert_with(Instant::now).elapsed();
            let left = self.time_limits.retry.saturating_sub(spent);
            if !should_retry || left.is_zero() || self.has_failed.load(Relaxed) {
                self.has_failed.store(true, Relaxed);
                // The library does not retry an error of this kind.
                return Err(HttpError::new(HttpErrorKind::Unknown, failure));
            }
            tokio::time::sleep(wait.min(left)).await;
            backoff = (backoff * 2).min(LONGEST_WAIT);
        }
    }
}

impl Transport {
    async fn attempt(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let limit = match self.has_failed.load(Relaxed) {
            true => self.time_limits.timeout.min(CLEANUP_TIMEOUT),
            false => self.time_limits.timeout,
        };
        let response = tokio::time::timeout(limit, self.exchange(request, limit)).await;
        let response = response.map_err(|_| Failure::Silent(limit))??;
        if !matches!(response.status().as_u16(), 408 | 429 | 500 | 502..=599) {
            return Ok(response);
        }
        let header = response.headers().get("retry-after");
        let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
        let retry_after = Duration::from_secs(seconds.unwrap_or(0));
        Err(Failure::Busy { status: response.status().to_string(), retry_after })
    }

    /// Sends `request` and buffers the response, except for a download, which the library can
    /// resume.
    async fn exchange(
        &self,
        request: HttpRequest,
        limit: Duration,
    ) -> Result<HttpResponse, Failure> {
        let failed = |error| Failure::of_exchange(error, limit);
        let is_listing = request.uri().query().is_some_and(|query| query.contains("list-type="));
        let is_download = request.method() == "GET" && !is_listing;
        let response = self.client.execute(request).await.map_err(failed)?;
        if is_download && response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.bytes().await.map_err(failed)?;
        if let Some(failure) =
            head.status.is_client_error().then(|| Failure::in_reply(&body)).flatten()
        {
            return Err(failure);
        }
        let body = match is_listing {
            true => without_foreign_names(&body).into(),
            false => body.into(),
        };
        Ok(HttpResponse::from_parts(head, body))
    }
}

/// Returns `error` and each of its sources.
pub(super) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// Returns 75% to 100% of `wait`, so that clients that failed together retry at different times.
fn jittered(wait: Duration) -> Duration {
    wait - wait / 4 / 256 * u32::from(RandomState::new().hash_one(()) as u8)
}

/// Removes the entries of a listing whose names the library cannot parse, such as `a//b`. It would
/// fail the whole listing for one, and we write no such name.
fn without_foreign_names(listing: &[u8]) -> Vec<u8> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Entry {
        key: String,
    }
    let is_foreign = |xml: &[u8]| {
        let entry = quick_xml::de::from_reader::<_, Entry>(xml);
        entry.is_ok_and(|entry| object_store::path::Path::parse(entry.key).is_err())
    };
    let (mut reader, mut kept, mut start) =
        (quick_xml::Reader::from_reader(listing), Vec::new(), 0);
    loop {
        let is_entry = match reader.read_event() {
            Ok(Event::Eof) | Err(_) => return [&kept, &listing[start..]].concat(),
            Ok(Event::Start(tag)) if tag.name().as_ref() == b"Contents" => {
                reader.read_to_end(tag.name()).is_ok()
            }
            Ok(_) => false,
        };
        let end = (reader.buffer_position() as usize).clamp(start, listing.len());
        if !(is_entry && is_foreign(&listing[start..end])) {
            kept.extend_from_slice(&listing[start..end]);
        }
        start = end;
    }
}
