//! Ends writes on multiples of 256 KiB in the file.
//!
//! The kernel then caches each write in one piece of memory instead of about seven, which saves a
//! fifth of its time. So a large page of events or index entries is split where it crosses such a
//! boundary, and the rest goes out with the next write.
//!
//! The file must still end on a whole page of whole records after every write, or a kill would
//! leave upstream's reader a torn one. Events have 32 bytes and page headers 5, so one header is
//! seldom the right number to reach the boundary. But 5 and 32 have no common factor, and some
//! number of headers up to 32 always is. The extra ones get a record each.

use crate::format::page::{MAX_PAGE_SIZE, PAGE_HEADER_SIZE, PageRef, PageTag};

const BOUNDARY: u64 = MAX_PAGE_SIZE as u64;

/// How much of a page to write now, and as how many pages.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub(super) len: usize,
    extra_pages: usize,
}

impl Split {
    pub(super) fn whole(page: PageRef<'_>) -> Self {
        Self { len: page.contents.len(), extra_pages: 0 }
    }

    /// Splits a page that is to be written at `offset`. Returns `None` for a small page, which is
    /// not worth holding back.
    pub(super) fn at_boundary(page: PageRef<'_>, offset: u64) -> Option<Self> {
        if page.tag == PageTag::StringData || page.contents.len() < MAX_PAGE_SIZE / 2 {
            return None;
        }
        let record_size = page.tag.record_size();
        let to_boundary = |pages: usize| {
            (BOUNDARY - (offset + (pages * PAGE_HEADER_SIZE) as u64) % BOUNDARY) as usize
        };
        let pages =
            (1..=record_size).find(|&pages| to_boundary(pages).is_multiple_of(record_size))?;
        let len = to_boundary(pages);
        let fits = (pages * record_size..=page.contents.len()).contains(&len);
        fits.then_some(Self { len, extra_pages: pages - 1 })
    }

    pub(super) fn pages(self, page: PageRef<'_>) -> impl Iterator<Item = PageRef<'_>> {
        let (singles, rest) =
            page.contents[..self.len].split_at(self.extra_pages * page.tag.record_size());
        PageRef::split(page.tag, singles, page.tag.record_size())
            .chain([PageRef { contents: rest, ..page }])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::raw_event::EVENT_SIZE;

    #[test]
    fn a_split_ends_on_a_boundary_and_on_a_whole_event() {
        let contents = vec![0; MAX_PAGE_SIZE];
        let page = PageRef { tag: PageTag::Events, contents: &contents };
        let mut unsplit = 0;
        for offset in (0..3 * BOUNDARY).step_by(61) {
            let Some(split) = Split::at_boundary(page, offset) else {
                unsplit += 1;
                continue;
            };
            let lens: Vec<_> = split.pages(page).map(|page| page.contents.len()).collect();
            assert!(lens.iter().all(|&len| len > 0 && len % EVENT_SIZE == 0));
            assert_eq!(lens.iter().sum::<usize>(), split.len);
            assert_eq!((offset + (split.len + lens.len() * PAGE_HEADER_SIZE) as u64) % BOUNDARY, 0);
        }
        assert!(unsplit < 50, "{unsplit}");
    }
}
