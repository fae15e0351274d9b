export { MAX_EXPANDED_LENGTH, MAX_EXPANSIONS, TooComplexError } from "../util/braces.js";

/** Characters in one shell line, heredocs included. */
export const MAX_COMMAND_LENGTH = 256 * 1024;
/** Levels of subshells, substitutions, blocks and wrappers inside one another. */
export const MAX_NESTING = 32;
/** Commands and words in one line, counted after loops, functions and variables are expanded. */
export const MAX_STEPS = 20_000;
/** Time for the analysis of one line. The largest ordinary ones take a few hundredths of it. */
export const MAX_ANALYSIS_MS = 1000;
/** Characters in a path or a glob. Linux opens nothing longer. */
export const MAX_PATH_LENGTH = 4096;
/** Files in one chain of `extends`. */
export const MAX_EXTENDS = 16;

/** How many groups, and how many tokens, one rule may name. */
export const MAX_APPROVERS = 100;
