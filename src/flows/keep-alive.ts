const AN_HOUR_MS = 3_600_000;

/**
 * Keeps the process running until the returned function is called. A runtime's own timers do not, so Node would exit in
 * the middle of a wait for a person or for another process, once no engine is left.
 */
export function keepAlive(): () => void {
  const timer = setInterval(() => {}, AN_HOUR_MS);
  return () => clearInterval(timer);
}
