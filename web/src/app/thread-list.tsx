import { useVirtualizer } from "@tanstack/react-virtual";
import { Search } from "lucide-react";
import { type ReactElement, useEffect, useRef, useState } from "react";
import { useInfo, useThreads } from "../api/queries.js";
import { inWords } from "../api/refusals.js";
import { Loading } from "../components/states.js";
import { Age } from "../components/time.js";
import { placeName, titleOf } from "../lib/format.js";
import { useSettled } from "../lib/hooks.js";
import { threadHref } from "../lib/router.js";
import { ThreadStatus } from "./thread-status.js";

const ROW_HEIGHT = 54;

export function ThreadList({ path, onLeave }: { path: string; onLeave(): void }): ReactElement {
  const isOperator = !useInfo().data?.caller.tenant;
  const [search, setSearch] = useState("");
  const { data, error, hasNextPage, isFetching, fetchNextPage } = useThreads(useSettled(search.trim()));
  const threads = data ?? [];
  const box = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: threads.length,
    getScrollElement: () => box.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
  });
  const rows = list.getVirtualItems();

  const needsMore = hasNextPage && !isFetching && !error && rows.at(-1)?.index === threads.length - 1;
  useEffect(() => {
    if (needsMore) void fetchNextPage();
  }, [needsMore, fetchNextPage]);

  return (
    <>
      <div className="search">
        <Search />
        <input
          className="input"
          type="search"
          aria-label="Search threads"
          placeholder="Search threads"
          maxLength={200}
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      </div>
      <div ref={box} className="thread-list">
        {!data && (error ? <p role="alert">{inWords(error)}</p> : <Loading />)}
        {data?.length === 0 && (
          <p>
            {search ? "No thread has all of those words in its title or folder." : "Your threads will be listed here."}
          </p>
        )}
        <ul className="plain-list" aria-label="Threads" style={{ height: list.getTotalSize() }}>
          {rows.map(({ index, start }) => {
            const thread = threads[index];
            if (!thread) return null;
            const address = threadHref(thread.threadId);
            const quiet = thread.status === "idle" || thread.status === "completed" || thread.status === "cancelled";
            return (
              <li key={thread.threadId} style={{ top: start }}>
                <a
                  className="thread-link"
                  href={address}
                  aria-current={`#${path}/`.startsWith(`${address}/`) ? "page" : undefined}
                  onClick={onLeave}
                >
                  <span className="truncate">{titleOf(thread)}</span>
                  <small>
                    <Age at={thread.updatedAt} />
                  </small>
                  <small className="truncate">{(isOperator && thread.tenant) || placeName(thread)}</small>
                  {!quiet && <ThreadStatus thread={thread} />}
                </a>
              </li>
            );
          })}
        </ul>
      </div>
    </>
  );
}
