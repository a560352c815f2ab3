//! Counts what is in a function's or a constant's tokens. Tokens, unlike a syntax tree, also show
//! the arguments of macros.

use foldhash::{HashMap, HashSet};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A list needs this many elements to count as a table.
const MIN_LIST_LEN: u64 = 2;

#[derive(Default)]
pub(super) struct Counts {
    pub(super) tokens: u64,
    /// The literals that are elements of lists, and how many of those fit a byte.
    pub(super) literals: u64,
    pub(super) bytes: u64,
    /// The most elements of one list that have a `?` in them.
    pub(super) exits: u64,
    pub(super) awaits: u64,
    pub(super) bindings: u64,
    pub(super) has_async: bool,
    /// Whether `u8` is there, as a type or a suffix.
    pub(super) has_u8: bool,
    /// How often each name is called.
    pub(super) calls: HashMap<String, u64>,
    /// The length and the last method of the longest chain of method calls.
    pub(super) chain: (u64, String),
    /// The names in upper case, which are probably constants.
    pub(super) constants: HashSet<String>,
}

impl Counts {
    pub(super) fn of(tokens: TokenStream) -> Self {
        let mut counts = Self::default();
        counts.add(tokens, false);
        counts
    }

    /// Counts the tokens of one group. Returns true if a `?` is among them, at any depth.
    fn add(&mut self, tokens: TokenStream, is_in_table: bool) -> bool {
        let tokens = Vec::from_iter(tokens);
        let is = |at: usize, mark: char| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == mark);
        let is_list = !(0..tokens.len()).any(|at| is(at, ';') || (is(at, '=') && is(at + 1, '>')));
        let elements = (0..tokens.len()).filter(|&at| is(at, ',')).count() as u64 + 1;
        let is_in_table = is_in_table || (is_list && elements >= MIN_LIST_LEN);
        let (mut exits, mut has_exit, mut has_any_exit, mut chain) = (0, false, false, 0);
        self.tokens += tokens.len() as u64;
        for (at, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => {
                    has_exit |= self.add(group.stream(), is_in_table && is_list);
                }
                TokenTree::Literal(literal) if is_in_table => {
                    self.literals += 1;
                    let number = syn::Lit::new(literal.clone());
                    self.has_u8 |= number.suffix() == "u8";
                    self.bytes += u64::from(
                        matches!(&number, syn::Lit::Int(it) if it.base10_parse::<u8>().is_ok()),
                    );
                }
                TokenTree::Literal(_) => {}
                TokenTree::Punct(mark) if mark.as_char() == '?' => has_exit = true,
                TokenTree::Punct(mark) if mark.as_char() == '.' => {}
                TokenTree::Punct(mark) => {
                    chain = 0;
                    if mark.as_char() == ',' {
                        exits += u64::from(has_exit);
                        has_any_exit |= std::mem::take(&mut has_exit);
                    }
                }
                TokenTree::Ident(name) => {
                    let name = name.to_string();
                    match &*name {
                        "await" => self.awaits += 1,
                        "let" => self.bindings += 1,
                        "async" => self.has_async = true,
                        "u8" => self.has_u8 = true,
                        _ if matches!(tokens.get(at + 1), Some(TokenTree::Group(it)) if it.delimiter() == Delimiter::Parenthesis) =>
                        {
                            chain += u64::from(at > 0 && is(at - 1, '.'));
                            if chain > self.chain.0 {
                                self.chain = (chain, name.clone());
                            }
                            *self.calls.entry(name).or_default() += 1;
                        }
                        _ if name.len() > 1 && !name.contains(char::is_lowercase) => {
                            self.constants.insert(name);
                        }
                        _ => {}
                    }
                }
            }
        }
        if is_list {
            self.exits = self.exits.max(exits + u64::from(has_exit));
        }
        has_any_exit || has_exit
    }
}

#[test]
fn exits_count_only_within_one_list() {
    let of = |code: &str| Counts::of(code.parse().unwrap());
    assert_eq!(of("Ok(S { a: f(1)?, b: g(h()?), c: 3 })").exits, 2);
    assert_eq!(of("let a = f()?; let b = g()?; match a { 1 => f()?, 2 => g()?, }").exits, 0);
    assert_eq!(of("a.b().c(1).b()?.d(); e.f()").chain, (4, "d".to_owned()));
    let table = of("vec![(1, 300), (2, \"b\")]; let x = 7;");
    assert_eq!((table.literals, table.bytes), (4, 2));
}
