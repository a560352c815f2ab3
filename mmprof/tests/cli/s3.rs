//! `archive` against the server that `.ci/with-s3` starts on loopback.

use crate::archive::put_compare_get_and_prune;
use crate::support::*;
use std::io::{self, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::thread;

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
fn a_listing_goes_past_a_thousand_keys() {
    let Some(server) = Server::new("many") else { return };
    server.sandbox.write("note.txt", "text");
    thread::scope(|scope| {
        for first in 0..4 {
            let server = &server;
            scope.spawn(move || {
                (first..1004).step_by(4).for_each(|key| {
                    _ = run(&mut server.mmprof(&format!("archive put k{key} note.txt"))).exits(0)
                })
            });
        }
    });
    assert_eq!(
        run(&mut server.mmprof("archive list --format json")).json().as_array().unwrap().len(),
        1004
    );
}

#[test]
fn each_failure_is_named_and_stores_nothing() {
    let Some(server) = Server::new("failures") else { return };
    server.sandbox.write("run/app.mm_profdata", plain()).write("run/large.bin", noise(12 << 20));
    let put = || server.mmprof("archive put key run --timeout 2");
    run(put().env_remove("AWS_SECRET_ACCESS_KEY")).exits(1).tells("there are no credentials");
    run(put().env("AWS_SECRET_ACCESS_KEY", "wrong")).exits(1).tells("refused the credentials");
    run(put().env("MMPROF_STORE", "s3://absent")).exits(1).tells("the bucket does not exist");
    run(put().env("AWS_ENDPOINT_URL", server.flaky_endpoint(3 << 20, false)))
        .exits(1)
        .tells("cannot use the store");
    run(put().env("AWS_ENDPOINT_URL", server.flaky_endpoint(7 << 20, true)))
        .exits(1)
        .tells("no answer within 2s");
    thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(run(&mut server.mmprof("archive prune --keep 0s --dry-run")).exits(0).stdout, "");
}
