//! Normalizes symbols, so that a function has the same name in every build.

/// Demangles, and strips hashes, compilers' suffixes and commit ids.
pub(super) fn stable_name(symbol: &str) -> String {
    let mangled = symbol.starts_with("_R") || symbol.starts_with("_Z");
    // Suffixes such as `.llvm.123`, `.cold` and `.warm` mark clones and parts of one function.
    let find_suffix = |marker| symbol.find(marker).filter(|_| !symbol.starts_with('['));
    let suffix = [
        ".llvm.",
        ".cold",
        ".warm",
        ".part.",
        ".isra.",
        ".constprop.",
        ".specialized.",
        ".__uniq.",
        "@",
    ]
    .into_iter()
    .filter_map(find_suffix)
    .min();
    let symbol = &symbol[..suffix.unwrap_or(symbol.len())];
    let cpp = || {
        cpp_demangle::Symbol::new(symbol)
            .ok()?
            .demangle(&cpp_demangle::DemangleOptions::default())
            .ok()
    };
    let name = match rustc_demangle::try_demangle(symbol) {
        // The older Rust mangling is C++'s with a hash at the end.
        Ok(rust) if symbol.starts_with("_R") || symbol.contains("17h") => format!("{rust:#}"),
        _ => mangled.then(cpp).flatten().unwrap_or_else(|| symbol.to_owned()),
    };
    let is_copy_number =
        |number: &str| !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit());
    let name = name
        .rsplit_once('.')
        .filter(|(_, number)| is_copy_number(number))
        .map_or(name.as_str(), |(name, _)| name);
    without_hashes(name)
}

/// Drops the hash in `librustc_driver-0123456789abcdef.so` and in `/rustc/<commit>/library`.
fn without_hashes(name: &str) -> String {
    let mut stripped = String::with_capacity(name.len());
    let mut rest = name;
    while let Some(position) = rest.find(['-', '/']) {
        let (before, after) = rest.split_at(position + 1);
        let digits = after.bytes().take_while(u8::is_ascii_hexdigit).count();
        let is_hash = digits == 16 || digits == 40;
        stripped.push_str(&before[..position + usize::from(!is_hash)]);
        rest = &after[if is_hash { digits } else { 0 }..];
    }
    stripped + rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_differs_between_builds_is_stripped() {
        for (symbol, name) in [
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.8811", "core::fmt::write"),
            ("_RNvNtCs1234abcd_4core3fmt5write.cold", "core::fmt::write"),
            ("_RNvNtCs1234abcd_4core3fmt5write.1024", "core::fmt::write"),
            ("_ZN4llvm5Value7setNameEi.warm", "llvm::Value::setName(int)"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("[librustc_driver-0123456789abcdef.so]", "[librustc_driver.so]"),
            (
                "/rustc/59807616e1fa2540724bfbac14d7976d7e4a3860/library/a-b.rs",
                "/rustc/library/a-b.rs",
            ),
        ] {
            assert_eq!(super::stable_name(symbol), name);
        }
    }
}
