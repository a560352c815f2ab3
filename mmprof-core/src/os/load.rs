//! How busy the whole machine is.

/// Returns the nanoseconds in which a core has had no work since the machine started, summed over
/// all cores. Only Linux reports this.
#[cfg(target_os = "linux")]
pub(crate) fn idle_time() -> Option<u64> {
    let stat = std::fs::read_to_string("/proc/stat").ok()?;
    // After the name come the ticks of user, nice, system, idle and iowait.
    let idle = stat.lines().next()?.split_whitespace().skip(4).take(2);
    let ticks: u64 = idle.map(|it| it.parse::<u64>().ok()).sum::<Option<_>>()?;
    // Some sandboxes give only zeros.
    (ticks > 0).then(|| ticks * (1_000_000_000 / rustix::param::clock_ticks_per_second().max(1)))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn idle_time() -> Option<u64> {
    None
}
