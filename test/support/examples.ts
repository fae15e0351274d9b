import { fileURLToPath } from "node:url";

/** Inside the package, where "longrein" names what was built. The global set-up fills it. */
export const COMPILED_EXAMPLES = fileURLToPath(new URL("../.examples", import.meta.url));

/** An example for plain Node, such as `sdk/hooks`. Under tsx, each would compile Longrein's source anew. */
export const compiledExample = (name: string) => `${COMPILED_EXAMPLES}/${name}.js`;
