//! Looking for a marker in a long list of zaken, without reading all of it for every task.
//!
//! A scan that reaches the end is remembered. A later one stops early only if the list is the
//! remembered one with new zaken in front, as its order and its count must both show.

use std::collections::HashSet;

use bptl_core::{Key, Result, Service, service::Request};
use serde_json::Value;

use crate::{MARKER_BRON, model::Kenmerk};

/// A list that was read to its end, in hashes.
#[derive(Default)]
struct Scanned {
    zaken: HashSet<Key>,
    markers: HashSet<Key>,
}

fn hash(text: &str) -> Key {
    Key::of(&[text.as_bytes()])
}

/// As plain JSON, so that an odd zaak of somebody else's does not stop this task.
fn markers(zaak: &Value) -> impl Iterator<Item = &str> {
    let kenmerken = zaak["kenmerken"].as_array().into_iter().flatten();
    kenmerken.filter(|it| it["bron"] == MARKER_BRON).filter_map(|it| it["kenmerk"].as_str())
}

pub(crate) fn has_marker(zaak: &Value, marker: &Kenmerk) -> bool {
    markers(zaak).any(|other| other == marker.kenmerk)
}

impl Scanned {
    /// Whether a list of `count` zaken that starts with `head` holds nothing else that is new.
    fn is_rest_of(&self, head: &[Key], count: usize) -> bool {
        let new = head.iter().take_while(|zaak| !self.zaken.contains(zaak)).count();
        // Without a new zaak in front, the server may be one that lists them last.
        (1..head.len()).contains(&new)
            && head[new..].iter().all(|zaak| self.zaken.contains(zaak))
            && new + self.zaken.len() == count
    }
}

/// The zaken in `list` that have `marker`. `name` tells this list from others in the cache.
pub(crate) async fn scan(
    service: &Service,
    name: &str,
    list: Request,
    marker: &Kenmerk,
) -> Result<Vec<Value>> {
    let earlier = service.peek::<Scanned>(name).await;
    let earlier = earlier.filter(|earlier| !earlier.markers.contains(&hash(&marker.kenmerk)));
    let (mut head, mut seen_markers, mut found) = (Vec::new(), HashSet::new(), Vec::new());
    let mut pages = list.pages()?;
    let mut page = pages.next::<Value>().await?;
    let count = page.count;
    loop {
        for zaak in page.items {
            head.push(hash(zaak["url"].as_str().unwrap_or_default()));
            seen_markers.extend(markers(&zaak).map(hash));
            found.extend(has_marker(&zaak, marker).then_some(zaak));
        }
        if page.is_last {
            let scanned = Scanned { zaken: head.into_iter().collect(), markers: seen_markers };
            // A removal during the scan shifts the pages, so that a zaak is missed.
            if count == Some(scanned.zaken.len()) {
                service.keep(name, scanned).await;
            }
            return Ok(found);
        }
        if earlier.as_ref().zip(count).is_some_and(|(it, count)| it.is_rest_of(&head, count)) {
            return Ok(found);
        }
        page = pages.next().await?;
    }
}
