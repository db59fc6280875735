import { useCallback, useLayoutEffect, useRef, useState } from "react";

const END_SLACK_PX = 24;

/**
 * Keeps a list scrolled to its end as it grows, until the reader scrolls away or unfolds something.
 * When `firstId` changes, items came in above, and what the reader sees is held in place.
 */
export function useFollowingScroll(firstId: string | undefined) {
  const viewport = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const last = useRef({ following: true, top: 0, height: 0 });
  const [atEnd, setAtEnd] = useState(true);

  useLayoutEffect(() => {
    const view = viewport.current;
    if (!view || !content.current) return;
    const seen = last.current;
    const update = (resized: boolean) => {
      const gap = view.scrollHeight - view.scrollTop - view.clientHeight;
      // The browser itself moves up when the list shrinks, but then leaves no gap.
      if (gap <= 1 || (view.scrollTop > seen.top && gap <= END_SLACK_PX)) seen.following = true;
      else if (view.scrollTop < seen.top) seen.following = false;
      if (resized && seen.following) view.scrollTop = view.scrollHeight;
      seen.top = view.scrollTop;
      seen.height = view.scrollHeight;
      setAtEnd(seen.following || gap <= END_SLACK_PX);
    };
    const observer = new ResizeObserver(() => update(true));
    observer.observe(view);
    observer.observe(content.current);
    view.onscroll = () => update(false);
    view.onclick = ({ target }) => {
      if (target instanceof Element && target.closest("[aria-expanded=false]")) seen.following = false;
    };
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const view = viewport.current;
    if (view && !last.current.following) view.scrollTop = last.current.top + view.scrollHeight - last.current.height;
  }, [firstId]);

  const follow = useCallback(() => {
    last.current.following = true;
    viewport.current?.scrollTo({ top: viewport.current.scrollHeight });
  }, []);

  return { viewport, content, atEnd, follow };
}
