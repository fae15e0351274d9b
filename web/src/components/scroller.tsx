import type { ComponentProps, ReactElement } from "react";

/** A box for what may be too wide or too tall, which a keyboard can scroll too. */
export function Scroller({ className = "", ...rest }: ComponentProps<"div">): ReactElement {
  // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari does not focus a scrolling box by itself
  return <div className={`scroller ${className}`} tabIndex={0} {...rest} />;
}
