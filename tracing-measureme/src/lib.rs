#![doc = include_str!("../README.md")]

mod fields;
mod nesting;
mod open_spans;
mod sites;
mod span;

use fields::Fields;
use measureme::{EventId, Profiler, StringComponent, StringId, current_thread_id};
use nesting::Nesting;
use open_spans::{Inherited, OpenSpans};
use sites::SiteNames;
use span::{Effects, Exit, HoldChange, OpenSpan, SpanEvent};
use std::fmt;
use std::ops::Deref;
use tracing_core::span::{Attributes, Id, Record};
use tracing_core::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

/// Records to a profiler that it holds as `P`, such as `&'static Profiler` or `Arc<Profiler>`.
///
/// ```
/// use std::sync::Arc;
/// use tracing_subscriber::prelude::*;
///
/// let profiler = Arc::new(measureme::Profiler::builder().write_to(std::io::sink())?);
/// let layer = tracing_measureme::MeasuremeLayer::new(Arc::clone(&profiler));
/// tracing_subscriber::registry().with(layer).init();
/// tracing::info_span!("work").in_scope(|| tracing::info!("half way"));
/// // A global subscriber is never dropped, so finish the profile yourself.
/// profiler.finish()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct MeasuremeLayer<P> {
    profiler: P,
    spans: OpenSpans,
    event_fields: bool,
}

impl<P: Deref<Target = Profiler>> MeasuremeLayer<P> {
    /// Creates a layer that records every span and event that the subscriber's filters let through.
    pub fn new(profiler: P) -> Self {
        Self { spans: OpenSpans::new(profiler.serial()), profiler, event_fields: false }
    }

    /// Records the message and the fields of each event as its arguments. They are left out by
    /// default, because a message that the program's logger hides may hold a secret.
    #[must_use]
    pub fn with_event_fields(self, event_fields: bool) -> Self {
        Self { event_fields, ..self }
    }

    fn event_id(&self, label: StringId, fields: &Fields) -> EventId {
        EventId::from_label(match fields.as_str() {
            "" => label,
            fields => {
                let parts = [StringComponent::Ref(label), StringComponent::Value(fields)];
                self.profiler.alloc_unkept_string(&parts)
            }
        })
    }

    #[inline]
    fn record(&self, event: Option<SpanEvent>) {
        if let Some(event) = event {
            event.record(&self.profiler);
        }
    }

    /// Records the effects of a change to a span, and passes `change` on to its ancestors.
    #[inline]
    fn apply(&self, mut effects: Option<Effects>, change: HoldChange) {
        while let Some(Effects { event, parent }) = effects {
            self.record(event);
            effects = parent.and_then(|id| self.spans().change(&id, |it| it.count_child(change)));
        }
    }

    #[inline]
    fn spans(&self) -> &OpenSpans {
        self.spans.of(self.profiler.serial())
    }

    /// Adds a span to the table, and swaps `fields` with an earlier span's buffer.
    #[inline]
    fn open(
        &self,
        id: &Id,
        site: &'static Metadata<'static>,
        parent: Option<Id>,
        fields: &mut Fields,
    ) {
        let names = SiteNames::of(site, &self.profiler);
        let event_id = self.event_id(names.label, fields);
        let start = self.profiler.span_time();
        self.spans().insert(id, |span| {
            span.site = Some(site);
            span.names = names;
            span.id = event_id;
            span.restart(start, parent);
            std::mem::swap(&mut span.fields, fields);
        });
    }

    /// Stores a span's strings again if a ring has let them expire, as it may while the span waits.
    #[inline]
    fn renew_strings(&self, id: &Id) {
        if !self.profiler.may_lack_strings() {
            return;
        }
        let if_expired = |span: &mut OpenSpan| {
            let exist = span.names.exist_in(&self.profiler)
                && self.profiler.has_string(span.id.to_string_id());
            span.site.filter(|_| !exist).map(|site| (site, span.fields.clone()))
        };
        if let Some((site, fields)) = self.spans().change(id, if_expired).flatten() {
            let names = SiteNames::of(site, &self.profiler);
            let event_id = self.event_id(names.label, &fields);
            self.spans().change(id, |span| (span.names, span.id) = (names, event_id));
        }
    }

    /// Changes a span. In a forked child, one from before the fork is first started again.
    #[inline]
    fn change<R>(&self, id: &Id, change: impl Fn(&mut OpenSpan) -> R) -> Option<R> {
        self.spans().change(id, &change).or_else(|| {
            let Inherited { site, mut fields } =
                self.spans.inherited(id, self.profiler.serial())?;
            self.open(id, site, None, &mut fields);
            self.spans().change(id, &change)
        })
    }
}

impl<P: Deref<Target = Profiler> + 'static, S: Subscriber> Layer<S> for MeasuremeLayer<P> {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        if self.profiler.is_paused() {
            return;
        }
        let mut fields = Fields::from_spare();
        attributes.record(&mut fields);
        let parent = match attributes.is_contextual() {
            true => Nesting::current_span(&self.profiler),
            false => attributes.parent().cloned(),
        };
        self.open(id, attributes.metadata(), parent, &mut fields);
        fields.into_spare();
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, _: Context<'_, S>) {
        self.renew_strings(id);
        let mut newer = Fields::default();
        values.record(&mut newer);
        let update = |span: &mut OpenSpan| {
            span.fields.update(&newer);
            (span.names.label, span.fields.clone())
        };
        let Some((label, fields)) = self.change(id, update) else { return };
        let event_id = self.event_id(label, &fields);
        self.record(self.change(id, |span| span.rename(event_id, &self.profiler)).flatten());
    }

    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        self.profiler.name_current_thread();
        self.renew_strings(id);
        let Effects { event, parent } =
            self.change(id, |span| span.enter(id, &self.profiler)).unwrap_or_default();
        self.record(event);
        if let Some(parent) = parent
            && self.spans().change(&parent, |it| it.is_entered_on_this_thread()) == Some(false)
        {
            self.apply(self.spans().change(id, OpenSpan::mark_spawned), HoldChange::Hold);
        }
    }

    fn on_exit(&self, id: &Id, _: Context<'_, S>) {
        self.renew_strings(id);
        let exit = self.spans().change(id, |span| span.exit(id, &self.profiler));
        if let Some(Exit { timing, event, provisional_end }) = exit.flatten() {
            self.profiler.finish_recording_interval_event(timing);
            self.record(event);
            self.record(provisional_end);
        }
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        self.renew_strings(&id);
        self.apply(self.spans().remove(&id, OpenSpan::close), HoldChange::Release);
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if self.profiler.is_paused() {
            return;
        }
        self.profiler.name_current_thread();
        let names = SiteNames::of(event.metadata(), &self.profiler);
        let mut fields = Fields::default();
        if self.event_fields {
            event.record(&mut fields);
        }
        let id = self.event_id(names.label, &fields);
        self.profiler.record_instant_event(names.kind, id, current_thread_id());
    }
}

impl<P: fmt::Debug> fmt::Debug for MeasuremeLayer<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MeasuremeLayer").field("profiler", &self.profiler).finish_non_exhaustive()
    }
}
