import { useCallback, useLayoutEffect, useRef, useState } from "react";

const END_SLACK_PX = 24;

/**
 * Keeps a list scrolled to its end as it grows, until the reader scrolls away.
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
      const isAtEnd = () => view.scrollHeight - view.scrollTop - view.clientHeight <= END_SLACK_PX;
      const movedUp = view.scrollTop < seen.top;
      // The browser itself moves up when the list shrinks, and then stays at the very end.
      if (movedUp && view.scrollHeight - view.scrollTop - view.clientHeight > 1) seen.following = false;
      else if (view.scrollTop > seen.top && isAtEnd()) seen.following = true;
      if (resized && seen.following) view.scrollTop = view.scrollHeight;
      seen.top = view.scrollTop;
      seen.height = view.scrollHeight;
      setAtEnd(seen.following || isAtEnd());
    };
    const observer = new ResizeObserver(() => update(true));
    observer.observe(view);
    observer.observe(content.current);
    view.onscroll = () => update(false);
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
