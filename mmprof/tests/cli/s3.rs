//! `archive` against the server that `.ci/with-s3` starts on loopback.

use crate::archive::put_compare_get_and_prune;
use crate::proxy::{Action, run_through};
use crate::support::*;
use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

struct Server {
    address: String,
    sandbox: Sandbox,
    store: String,
}

impl Server {
    fn new(prefix: &str) -> Option<Self> {
        let address = std::env::var("MMPROF_TEST_S3_ADDRESS")
            .inspect_err(|_| skip("no S3 server; see .ci/with-s3"))
            .ok()?;
        Some(Self {
            address,
            sandbox: Sandbox::new(),
            store: format!("s3://profiles/{prefix}-{}", std::process::id()),
        })
    }

    fn mmprof(&self, line: &str) -> Command {
        let mut command = self.sandbox.mmprof(line);
        command.env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", "test-secret");
        command
            .env("AWS_ENDPOINT_URL", format!("http://{}", self.address))
            .env("MMPROF_STORE", &self.store);
        command
    }

    /// With the runs `old` and `new` at hand, and the first under `key`.
    fn with_key(prefix: &str) -> Option<Self> {
        let server = Self::new(prefix)?;
        server.sandbox.write("old/app-1.mm_profdata", plain());
        server.sandbox.write("new/app-2.mm_profdata", compilation(700));
        server.run("archive put key old").exits(0);
        Some(server)
    }

    fn run(&self, line: &str) -> Ran {
        run(&mut self.mmprof(line))
    }

    fn run_through(&self, line: &str, decide: impl Fn(&str) -> Action + Sync) -> Ran {
        run_through(&self.address, &mut self.mmprof(line), decide)
    }

    /// Puts `new` under `key` just before the first request that has `text` in it.
    fn run_overtaken(&self, line: &str, text: &str) -> Ran {
        let put = Once::new();
        let ran = self.run_through(line, |request| {
            if request.to_lowercase().contains(text) {
                put.call_once(|| _ = self.run("archive put key new --force").exits(0));
            }
            Action::Forward
        });
        assert!(put.is_completed(), "{}", ran.stderr);
        ran
    }

    /// Forwards each connection until it has sent `limit` bytes, then drops it or goes silent.
    fn flaky_endpoint(&self, limit: u64, goes_silent: bool) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (endpoint, address) =
            (format!("http://{}", listener.local_addr().unwrap()), self.address.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(&address).unwrap();
                let (mut from_server, mut to_client) =
                    (server.try_clone().unwrap(), client.try_clone().unwrap());
                thread::spawn(move || io::copy(&mut from_server, &mut to_client));
                thread::spawn(move || {
                    let _ = io::copy(&mut (&client).take(limit), &mut &server);
                    if goes_silent {
                        let _ = io::copy(&mut &client, &mut io::sink());
                    }
                    let _ = [client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Both)];
                });
            }
        });
        endpoint
    }
}

#[test]
fn the_whole_story_with_a_multipart_upload() {
    let Some(server) = Server::new("story") else { return };
    put_compare_get_and_prune(&server.sandbox, |line| run(&mut server.mmprof(line)));
}

#[test]
fn a_listing_goes_past_a_thousand_objects() {
    // Each has three.
    const KEYS: usize = 340;
    let Some(server) = Server::new("many") else { return };
    server.sandbox.write("note/a.items.json", "text");
    thread::scope(|scope| {
        for first in 0..4 {
            let server = &server;
            scope.spawn(move || {
                (first..KEYS).step_by(4).for_each(|key| {
                    _ = run(&mut server.mmprof(&format!("archive put k{key} note"))).exits(0)
                })
            });
        }
    });
    assert_eq!(
        run(&mut server.mmprof("archive list --format json")).json().as_array().unwrap().len(),
        KEYS
    );
}

#[test]
fn each_failure_is_named_and_stores_nothing() {
    let Some(server) = Server::new("failures") else { return };
    server
        .sandbox
        .write("run/app.mm_profdata", plain())
        .write("run/large.items.json", noise(12 << 20));
    let put = || server.mmprof("archive put key run --timeout 2 --retry 0");
    run(put().env_remove("AWS_SECRET_ACCESS_KEY")).exits(1).tells("there are no credentials");
    run(put().env("AWS_SECRET_ACCESS_KEY", "wrong")).exits(1).tells("refused the credentials");
    run(put().env("MMPROF_STORE", "s3://absent")).exits(1).tells("the bucket does not exist");
    run(put().env("AWS_ENDPOINT_URL", server.flaky_endpoint(3 << 20, false)))
        .exits(1)
        .tells("cannot use the store");
    run(put().env("AWS_ENDPOINT_URL", server.flaky_endpoint(7 << 20, true)))
        .exits(1)
        .tells("no answer within 2s");
    thread::sleep(Duration::from_secs(1));
    assert_eq!(run(&mut server.mmprof("archive prune --keep 0s --dry-run")).exits(0).stdout, "");
}

#[test]
fn a_key_that_is_replaced_as_prune_deletes_it_stays_whole() {
    let Some(server) = Server::with_key("pruned") else { return };
    thread::sleep(Duration::from_secs(1));
    assert_eq!(server.run_overtaken("archive prune --keep 0s", "delete").exits(0).stdout, "");
    server.run("archive get key -o back").exits(0);
    assert!(server.sandbox.read("back/app-2.mm_profdata") == compilation(700));
}

#[test]
fn a_reader_follows_a_key_that_is_replaced() {
    let Some(server) = Server::with_key("replaced") else { return };
    server.run_overtaken("diff old key", "summary.json").exits(0).prints("400ns 700ns +300ns");
    server.run("archive put key old --force").exits(0);
    server.run_overtaken("archive get key -o back", ".mmz").exits(0);
    assert_eq!(std::fs::read_dir(server.sandbox.path("back")).unwrap().count(), 1);
    assert!(server.sandbox.read("back/app-2.mm_profdata") == compilation(700));
}

#[test]
fn put_knows_its_own_manifest_when_the_reply_is_lost() {
    let Some(server) = Server::with_key("lost") else { return };
    // The server itself answers the second request with 412.
    for (key, conflicts) in [("a", 0), ("b", 1)] {
        let sent = AtomicUsize::new(0);
        let decide = |request: &str| {
            if !(request.starts_with("PUT") && request.contains("mmprof-manifest.json")) {
                return Action::Forward;
            }
            match sent.fetch_add(1, SeqCst) {
                0 => Action::LoseReply,
                number if number <= conflicts => Action::Refuse("409 Conflict"),
                _ => Action::Forward,
            }
        };
        server.run_through(&format!("archive put {key} new"), decide).exits(0);
        assert!(sent.into_inner() > 1);
        server.run(&format!("summarize {key} --by thread")).exits(0).prints("1.30µs");
    }

    let overtaken = server.run_through("archive put c new", |request| {
        if request.starts_with("PUT") && request.contains("mmprof-manifest.json") {
            server.run("archive put c old");
        }
        Action::Forward
    });
    overtaken.exits(1).tells("--force");
    server.run("summarize c --by thread").exits(0).prints("1.00µs");
}

#[test]
fn a_slow_or_busy_server_is_asked_again() {
    let Some(server) = Server::with_key("busy") else { return };
    let times = std::sync::Mutex::new(Vec::new());
    let ran = server.run_through("archive put other new", |_| {
        let mut times = times.lock().unwrap();
        times.push(Instant::now());
        match times.len() {
            1 => {
                thread::sleep(Duration::from_millis(4200));
                Action::Refuse("500 Internal Server Error")
            }
            2 => Action::Refuse("503 Slow Down\r\nRetry-After: 2"),
            3 => Action::Refuse("429 Too Many Requests"),
            4 => Action::Fail("RequestTimeout"),
            _ => Action::Forward,
        }
    });
    ran.exits(0);
    let times = times.into_inner().unwrap();
    assert!(times[2] - times[1] >= Duration::from_secs(2));
    server.run("diff key other").exits(0).prints("400ns 700ns +300ns");
    let refused = server.run_through("archive list --retry 1", |_| Action::Refuse("503 Slow Down"));
    refused.exits(1).tells("503").tells("raise `--retry`");
    let refused = server.run_through("archive list", |_| Action::Fail("InvalidRequest")).exits(1);
    assert!(
        refused.stderr.ends_with("refused the request (InvalidRequest): Not now.\n"),
        "{}",
        refused.stderr
    );
}

#[test]
fn an_object_with_an_empty_component_is_passed_over() {
    let Some(server) = Server::with_key("foreign") else { return };
    let prefix = server.store.strip_prefix("s3://profiles/").unwrap();
    let decide = |request: &str| match request.contains("list-type") {
        true => Action::List(format!("{prefix}/key/theirs//notes.txt")),
        false => Action::Forward,
    };
    assert_eq!(server.run_through("archive list --format json", decide).json()[0]["key"], "key");
    thread::sleep(Duration::from_secs(1));
    assert_eq!(server.run_through("archive prune --keep 0s", decide).exits(0).stdout, "key\n");
}
