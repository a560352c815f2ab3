//! Sends each request to S3, and sends it again while there is hope.
//!
//! The library's own retries have one limit of time for every sort of failure. A server that is
//! busy deserves a long wait, and one that cannot be reached a quick error.

use crate::archive::store::interface::Patience;
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};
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
    Busy { status: String, asks_to_wait: Duration },
}

#[derive(Debug)]
pub(super) struct Connector(pub(super) Patience);

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        // The library's limit covers a whole download. Ours applies to each piece.
        let options = options.clone().with_timeout_disabled().with_read_timeout(self.0.timeout);
        let client = ReqwestConnector::default().connect(&options)?;
        Ok(HttpClient::new(Transport {
            client,
            patience: self.0,
            has_failed: AtomicBool::new(false),
        }))
    }
}

#[derive(Debug)]
struct Transport {
    client: HttpClient,
    patience: Patience,
    /// From then on requests only clean up, which must not hold back the error for long.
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
            let has_hope = match failure {
                Failure::Silent(_) => {
                    times_silent += 1;
                    times_silent <= RETRIES_IF_SILENT
                }
                Failure::Lost(_) => {
                    times_lost += 1;
                    times_lost <= RETRIES_IF_LOST
                }
                Failure::Busy { asks_to_wait, .. } => {
                    wait = wait.max(asks_to_wait);
                    true
                }
            };
            let spent = first_failure.get_or_insert_with(Instant::now).elapsed();
            let left = self.patience.retry.saturating_sub(spent);
            if !has_hope || left.is_zero() || self.has_failed.load(Relaxed) {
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
            true => self.patience.timeout.min(CLEANUP_TIMEOUT),
            false => self.patience.timeout,
        };
        let response = match tokio::time::timeout(limit, self.exchange(request)).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) if error.kind() != HttpErrorKind::Timeout => {
                let root = causes(&error).last().map(ToString::to_string);
                return Err(Failure::Lost(root.unwrap_or_default()));
            }
            _ => return Err(Failure::Silent(limit)),
        };
        if !matches!(response.status().as_u16(), 408 | 429 | 500 | 502..=599) {
            return Ok(response);
        }
        let header = response.headers().get("retry-after");
        let seconds = header.and_then(|value| value.to_str().ok()?.parse().ok());
        let asks_to_wait = Duration::from_secs(seconds.unwrap_or(0));
        Err(Failure::Busy { status: response.status().to_string(), asks_to_wait })
    }

    /// Reads every reply to its end but an object, which the library can resume.
    async fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let is_listing = request.uri().query().is_some_and(|query| query.contains("list-type="));
        let is_download = request.method() == "GET" && !is_listing;
        let response = self.client.execute(request).await?;
        if is_download && response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let body = body.bytes().await?;
        let body = match is_listing {
            true => without_foreign_names(&String::from_utf8_lossy(&body)).into_bytes().into(),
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

/// From three quarters of `wait` to all of it, so that clients which failed together spread out.
fn jittered(wait: Duration) -> Duration {
    wait - wait / 4 / 256 * u32::from(RandomState::new().hash_one(()) as u8)
}

/// The library fails a whole listing for one name that is no path to it, such as `a//b`. We write
/// no such name. Text in XML has no `<`, so the tags can be found without parsing it.
fn without_foreign_names(listing: &str) -> String {
    let is_ours = |entry: &str| {
        let name = entry.split_once("<Key>").and_then(|(_, rest)| rest.split_once("</Key>"));
        name.is_some_and(|(name, _)| {
            let text = quick_xml::escape::unescape(name);
            text.is_ok_and(|text| object_store::path::Path::parse(text).is_ok())
        })
    };
    let mut pieces = listing.split("<Contents>");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once("</Contents>") {
            Some((entry, after)) if !is_ours(entry) => kept.push_str(after),
            _ => kept.extend(["<Contents>", piece]),
        }
    }
    kept
}
