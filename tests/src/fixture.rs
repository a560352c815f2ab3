//! Builds files byte by byte, from the format's description and with none of the product's code.

pub const EVENTS: u8 = 0;
pub const STRING_DATA: u8 = 1;
pub const STRING_INDEX: u8 = 2;
pub const FIRST_CONCRETE_ID: u64 = 100_000_003;
pub const INSTANT: u64 = (1 << 48) - 1;
pub const INTEGER: u64 = (1 << 48) - 2;

pub struct Fixture {
    version: u32,
    pub streams: [Vec<u8>; 3],
}

impl Fixture {
    pub fn new(version: u32) -> Self {
        Self::with_metadata(
            version,
            br#"{"start_time": 1700000000000000000, "process_id": 7, "cmd": "demo "}"#,
        )
    }

    pub fn with_metadata(version: u32, json: &[u8]) -> Self {
        let streams =
            [b"MMES", b"MMSD", b"MMSI"].map(|magic| [*magic, version.to_le_bytes()].concat());
        let mut fixture = Self { version, streams };
        let metadata = fixture.string(json);
        fixture.map(100_000_001, metadata);
        fixture
    }

    /// `compile` 0..1000 around `parse` 100..400 and `check` 500..900.
    pub fn plain(mut self) -> Self {
        self.named("Query", "parse", 1, 100, 400);
        self.named("Query", "check", 1, 500, 900);
        self.named("GenericActivity", "compile", 1, 0, 1000);
        self
    }

    fn id(&self, id: u64) -> Vec<u8> {
        id.to_le_bytes()[..if self.version == 9 { 8 } else { 4 }].to_vec()
    }

    pub fn reference(&self, id: u64) -> Vec<u8> {
        [vec![0xFE], self.id(id)].concat()
    }

    pub fn next_id(&self) -> u64 {
        FIRST_CONCRETE_ID + self.streams[1].len() as u64
    }

    pub fn string(&mut self, parts: impl AsRef<[u8]>) -> u64 {
        let id = self.next_id();
        self.streams[1].extend_from_slice(parts.as_ref());
        self.streams[1].push(0xFF);
        id
    }

    pub fn map(&mut self, virtual_id: u64, concrete_id: u64) {
        let entry = [self.id(virtual_id), self.id(concrete_id - FIRST_CONCRETE_ID)].concat();
        self.streams[2].extend(entry);
    }

    pub fn event(&mut self, kind: u64, id: u64, thread: u32, a: u64, b: u64) {
        let words = [thread, a as u32, b as u32, ((a >> 32) << 16 | b >> 32) as u32];
        let record = [self.id(kind), self.id(id), words.map(u32::to_le_bytes).concat()].concat();
        self.streams[0].extend(record);
    }

    pub fn named(&mut self, kind: &str, name: &str, thread: u32, a: u64, b: u64) {
        let (kind, id) = (self.string(kind), self.string(name));
        self.event(kind, id, thread, a, b);
    }

    pub fn file(&self) -> Vec<u8> {
        self.paged(&[STRING_DATA, STRING_INDEX, EVENTS], 256 * 1024)
    }

    pub fn paged(&self, tags: &[u8], page_size: usize) -> Vec<u8> {
        let mut file = [*b"MMPD", self.version.to_le_bytes()].concat();
        for &tag in tags {
            for page in self.streams[usize::from(tag)].chunks(page_size) {
                file.push(tag);
                file.extend((page.len() as u32).to_le_bytes());
                file.extend(page);
            }
        }
        file
    }
}

/// The offset after each page of an intact file.
pub fn page_ends(file: &[u8]) -> Vec<usize> {
    let next = |&offset: &usize| {
        let len = file.get(offset + 1..offset + 5)?;
        Some(offset + 5 + u32::from_le_bytes(len.try_into().unwrap()) as usize)
    };
    std::iter::successors(next(&8), next).collect()
}
