//! Work on several threads whose results come back in order.

use std::{
    sync::{Mutex, mpsc},
    thread,
};

use anyhow::Result;

/// Runs `work` on each item on `threads` threads, and hands the results to `take` in the items'
/// order. A thread of its own draws the items, so a slow disk is read while the others compute.
/// Only a few items a thread are ever in hand. The first error from `take` stops it all.
pub fn map_in_order<Item: Send, Output: Send>(
    threads: usize,
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item) -> Output + Sync,
    take: impl FnMut(Output) -> Result<()>,
) -> Result<()> {
    let (jobs, queue) = mpsc::sync_channel::<(Item, mpsc::SyncSender<Output>)>(1);
    let queue = Mutex::new(queue);
    // Results are small, so this window lets quick items pass a slow one.
    let (promises, in_order) = mpsc::sync_channel(16 * threads);
    thread::scope(|scope| {
        scope.spawn(move || {
            for item in items {
                let (answer, promise) = mpsc::sync_channel(1);
                if promises.send(promise).is_err() || jobs.send((item, answer)).is_err() {
                    break;
                }
            }
        });
        // Owned by the workers alone: if they all panic, it closes and the thread above stops.
        let (queue, work) = (std::sync::Arc::new(queue), &work);
        for queue in std::iter::repeat_n(queue, threads) {
            scope.spawn(move || {
                while let Some((item, answer)) = queue.lock().ok().and_then(|jobs| jobs.recv().ok())
                {
                    // Nobody is waiting if `take` has failed.
                    let _ = answer.send(work(item));
                }
            });
        }
        in_order.into_iter().map_while(|promise| promise.recv().ok()).try_for_each(take)
    })
}

/// Every result of [`map_in_order`], or the first error. One thread, or none, means this one.
pub(crate) fn map_all<Item: Send, Output: Send>(
    threads: usize,
    items: impl Iterator<Item = Item> + Send,
    work: impl Fn(Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    if threads <= 1 {
        return items.map(work).collect();
    }
    let mut outputs = Vec::new();
    map_in_order(threads, items, work, |output| output.map(|output| outputs.push(output)))?;
    Ok(outputs)
}

#[cfg(test)]
mod tests {
    use std::{
        sync::atomic::{AtomicUsize, Ordering},
        time::Duration,
    };

    use super::*;

    #[test]
    fn results_keep_their_order_when_early_items_are_slow() {
        let mut results = Vec::new();
        let work = |item: u64| {
            thread::sleep(Duration::from_millis(if item.is_multiple_of(7) { 3 } else { 0 }));
            item * 2
        };
        map_in_order(3, 0..100, work, |result| {
            results.push(result);
            Ok(())
        })
        .unwrap();
        assert_eq!(results, (0..100).map(|item| item * 2).collect::<Vec<_>>());
    }

    #[test]
    fn an_error_stops_an_endless_supply_within_the_window() {
        let drawn = AtomicUsize::new(0);
        let items = std::iter::repeat_with(|| drawn.fetch_add(1, Ordering::Relaxed));
        let error = map_in_order(2, items, |item| item, |_| anyhow::bail!("full")).unwrap_err();
        assert_eq!(error.to_string(), "full");
        assert!(drawn.into_inner() < 40);
    }
}
