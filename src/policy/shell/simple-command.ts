import type { Command, Redirect, Redirection } from "unbash";
import { assign } from "./environment.js";
import { Expander } from "./expand.js";
import { FileAccess } from "./file-access.js";
import type { Line } from "./line.js";
import type { Outcome, Scope } from "./scope.js";
import { show, WORD_BREAK } from "./text.js";

/** Expands one command's assignments, words and redirections, and hands the result to the program's rules. */
export function runSimpleCommand(line: Line, node: Command, scope: Scope, stdin: string): Outcome {
  line.spend(1);
  const expander = new Expander(line, scope, stdin, node.name?.text === "echo");
  const argv = (node.name ? [node.name, ...node.args] : []).flatMap((arg) =>
    arg.type === "Word" ? expander.fields(arg) : [`${arg.name}=${expander.assigned(arg)}`],
  );
  const expanded = expander.scope;
  let inner = expanded;
  for (const each of node.prefix) {
    if (each.type !== "Assignment") continue;
    const values = new Expander(line, inner, stdin);
    const value = values.assigned(each);
    inner = assign(line, values.scope, each.name, value, argv.length > 0 ? "exported" : "local");
  }
  return withRedirections(line, node.redirects, expanded, stdin, (input) => {
    // With no command, the assignments stay, and `$(< file)` gives the file.
    if (argv.length === 0) return { scopes: [inner], output: node.redirects.length > 0 ? input : "" };
    const outcome = line.run.command(line, argv, inner, input);
    return { ...outcome, scopes: outcome.scopes.map((each) => (each === inner ? expanded : each)) };
  });
}

/** Judges each redirection as an action of its own, and connects the files to the command's input and output. */
export function withRedirections(
  line: Line,
  redirections: readonly Redirection[],
  scope: Scope,
  stdin: string,
  run: (stdin: string) => Outcome,
): Outcome {
  const expander = new Expander(line, scope, stdin);
  const outputs: { files: FileAccess; path: string; earlier: string }[] = [];
  const later: Redirect[] = [];
  let input = stdin;

  for (const each of redirections) {
    if (each.descriptor?.type === "FileDescriptorVariable") line.reportUnresolved("A redirection sets a variable.");
    if (each.type === "HereDoc") {
      input = each.body.parts ? expander.join(each.body.parts, "whole") : each.body.text;
    } else if (each.type === "HereString") {
      input = `${expander.text(each.target).replaceAll(WORD_BREAK, " ")}\n`;
    } else if (each.target?.text.startsWith(">(")) {
      later.push(each);
    } else {
      for (const path of each.target ? expander.fields(each.target) : []) {
        if (each.operator.endsWith("&") && /^(\d+-?|-)$/.test(path)) continue;
        const files = new FileAccess(line, scope.cwd, `The redirection ${show(`${each.operator} ${path}`)}`);
        files.touch(each.operator === "<" ? "read" : "write", path);
        if (files.action.findings.length > 0 || files.action.paths) line.actions.push(files.action);
        if (each.operator.startsWith("<")) input = files.contentOf(path);
        else if (isStdout(each))
          outputs.push({ files, path, earlier: each.operator.endsWith(">>") ? files.contentOf(path) : "" });
      }
    }
  }

  const outcome = run(input);
  for (const { files, path, earlier } of outputs)
    files.store(path, earlier ? `${earlier}\n${outcome.output}` : outcome.output);
  // `> >(command)` feeds the output to that command.
  for (const each of later) new Expander(line, scope, outcome.output).text(each.target);
  const isDiverted = outputs.some(({ path }) => !/^\/dev\/(stdout|fd\/1)$/.test(path));
  return isDiverted ? { ...outcome, output: "" } : outcome;
}

function isStdout({ descriptor }: Redirect): boolean {
  return descriptor?.type !== "FileDescriptor" || descriptor.value === 1;
}
