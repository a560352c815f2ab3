//! Stands between `mmprof` and the tests' S3 server, and fails requests as a test tells it to.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use crate::support::{Ran, run};

pub enum Action {
    Forward,
    /// The server gets the request, and the client no answer.
    LoseReply,
    /// With this status, which header lines may follow. The server gets nothing.
    Refuse(&'static str),
    /// With status 400 and this code in S3's XML.
    Fail(&'static str),
    /// Adds an object of this name to a listing.
    List(String),
}

/// `decide` gets the first line of each request, and may take its time.
pub fn run_through(
    server: &str,
    command: &mut Command,
    decide: impl Fn(&str) -> Action + Sync,
) -> Ran {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, has_ended) = (listener.local_addr().unwrap(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            for client in listener.incoming().flatten().take_while(|_| !has_ended.load(SeqCst)) {
                scope.spawn(|| serve(client, server, &decide));
            }
        });
        let ran = run(command.env("AWS_ENDPOINT_URL", format!("http://{address}")));
        has_ended.store(true, SeqCst);
        TcpStream::connect(address).unwrap();
        ran
    })
}

/// As HTTP/1.0, so that the reply has no chunks and ends with its connection.
fn serve(mut client: TcpStream, server: &str, decide: impl Fn(&str) -> Action) -> io::Result<()> {
    let (mut reader, mut head, mut body) = (BufReader::new(&client), String::new(), Vec::new());
    while reader.read_line(&mut head)? > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
    reader.take(length.map_or(0, |length| length.parse().unwrap())).read_to_end(&mut body)?;
    let forward = || {
        let (mut server, mut reply) = (TcpStream::connect(server)?, Vec::new());
        server.write_all(&[head.replacen("HTTP/1.1", "HTTP/1.0", 1).as_bytes(), &body].concat())?;
        server.read_to_end(&mut reply).map(|_| reply)
    };
    match decide(head.lines().next().unwrap_or_default()) {
        Action::Forward => client.write_all(&forward()?),
        Action::LoseReply => forward().map(drop),
        Action::Refuse(status) => write!(client, "HTTP/1.0 {status}\r\nContent-Length: 0\r\n\r\n"),
        Action::Fail(code) => {
            let reply = format!(
                "<?xml version=\"1.0\"?><Error><Code>{code}</Code><Message>Not now.</Message></Error>"
            );
            write!(client, "HTTP/1.0 400 Bad Request\r\n\r\n{reply}")
        }
        Action::List(name) => {
            let reply = String::from_utf8(forward()?).unwrap();
            let more = format!(
                "<Contents><Key>{name}</Key><LastModified>2020-01-01T00:00:00Z</LastModified><Size>1</Size></Contents><Contents>"
            );
            let listing = reply.split_once("\r\n\r\n").unwrap().1.replacen("<Contents>", &more, 1);
            write!(client, "HTTP/1.0 200 OK\r\n\r\n{listing}")
        }
    }
}
