// One notation for routes, events, settings, commands and TypeScript's types, and the rules by which one may change.

/** JSON Schema, and three more words for what only TypeScript has. */
export interface Shape {
  $ref?: string;
  anyOf?: Shape[];
  oneOf?: Shape[];
  allOf?: Shape[];
  enum?: unknown[];
  const?: unknown;
  /** Also `function`, `undefined`, or the name of another package's type. With none, any value fits. */
  type?: string | string[];
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: Shape | boolean;
  items?: Shape;
  typeArguments?: Shape[];
  /** Parameters are an object whose members are "0", "1" and so on. */
  calls?: { parameters: Shape; returns: Shape }[];
  [bound: string]: unknown;
}

/** Whether a user's program gives the value, gets it, or only names its type. */
export type Role = "given" | "got" | "named";

export interface Surface {
  parts: Record<string, { role: Role; shape: Shape }>;
  /** What `$ref` points to. */
  definitions: Record<string, Shape>;
}

const OPPOSITE = { given: "got", got: "given", named: "named" } as const;
/** Only Longrein makes these. A program hands them back as they are, so a new method asks nothing of it. */
const HANDLE = /^(Runtime|Client|LongreinApi)#/;
const UPPER_BOUNDS = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
const LOWER_BOUNDS = ["minimum", "exclusiveMinimum", "minLength", "minItems"];

/** A union's members, however it was written. */
function choicesOf(shape: Shape, surface: Surface): Shape[] {
  const { $ref, anyOf, oneOf, allOf, enum: values, ...rest } = shape;
  if ($ref) return choicesOf(surface.definitions[$ref], surface);
  if (anyOf ?? oneOf) return (anyOf ?? oneOf).flatMap((member) => choicesOf(member, surface));
  if (allOf) {
    const parts = allOf.flatMap((part) => choicesOf(part, surface));
    const properties = Object.assign({}, ...parts.map((part) => part.properties));
    return [{ ...Object.assign({}, ...parts), properties, required: parts.flatMap((part) => part.required ?? []) }];
  }
  if (values) return values.flatMap((value) => choicesOf({ const: value }, surface));
  if (shape.const === null) return [{ type: "null" }];
  if ("const" in shape) return [{ type: typeof shape.const, const: shape.const }];
  return Array.isArray(shape.type) ? shape.type.map((type) => ({ ...rest, type })) : [shape];
}

const kindOf = ({ type }: Shape) => (type === "integer" ? "number" : type);
const nameOf = (shape: Shape) => ("const" in shape ? JSON.stringify(shape.const) : (shape.type ?? "any value"));
const under = (step: string, faults: string[]) => faults.map((fault) => step + fault);
const fewest = (lists: string[][]) => lists.toSorted((a, b) => a.length - b.length)[0];

/** Each way in which a program that was written against `released` could fail against `today`. */
export function breaksBetween(released: Surface, today: Surface): string[] {
  const compared = new Map<string, string[]>();

  function compare(before: Shape, now: Shape, role: Role): string[] {
    if (role === "given" && HANDLE.test(before.$ref ?? "") && HANDLE.test(now.$ref ?? "")) return [];
    if (!before.$ref || !now.$ref) return compareChoices(before, now, role);
    const key = [before.$ref, now.$ref, role].join();
    if (!compared.has(key)) {
      // A type may contain itself.
      compared.set(key, []);
      compared.set(key, compareChoices(before, now, role));
    }
    return compared.get(key);
  }

  /** The member that tells an object from the others of its union, as in `type="run.started"`. */
  function tagOf({ properties = {} }: Shape, surface: Surface) {
    for (const key of ["type", "kind"]) {
      const [only, second] = properties[key] ? choicesOf(properties[key], surface) : [];
      if (only && !second && "const" in only) return `(${key}=${nameOf(only)})`;
    }
    return "";
  }

  function compareChoices(before: Shape, now: Shape, role: Role): string[] {
    const [earlier, later] = [choicesOf(before, released), choicesOf(now, today)];
    if (role !== "got" && later.some(({ type }) => !type)) return [];
    const lost = earlier.flatMap((choice) => {
      const tag = earlier.length > 1 ? tagOf(choice, released) : "";
      const heirs = later
        .filter((heir) => kindOf(heir) === kindOf(choice) && (!("const" in heir) || heir.const === choice.const))
        .filter((heir) => !tag || [tag, ""].includes(tagOf(heir, today)));
      if (heirs.length === 0) return [`: is no longer ${tag || nameOf(choice)}`];
      return under(tag, fewest(heirs.map((heir) => compareMembers(choice, heir, role))));
    });
    // A new status or event is allowed, as the manual says. A null where there was always text is not.
    const unforeseen = later.filter((choice) => !earlier.some((old) => !old.type || kindOf(old) === kindOf(choice)));
    return [...lost, ...(role === "got" ? unforeseen.map((choice) => `: may now be ${nameOf(choice)}`) : [])];
  }

  function compareMembers(before: Shape, now: Shape, role: Role): string[] {
    const faults = Object.entries(before.properties ?? {}).flatMap(([name, member]) =>
      under(`.${name}`, now.properties?.[name] ? compare(member, now.properties[name], role) : [": has gone"]),
    );
    const [wasRequired, isRequired] = [before.required ?? [], now.required ?? []];
    if (role === "given") {
      faults.push(
        ...isRequired.filter((name) => !wasRequired.includes(name)).map((name) => `.${name}: is now required`),
      );
      faults.push(...tightened(before, now));
    }
    if (role === "got") {
      const loosened = wasRequired.filter((name) => now.properties?.[name] && !isRequired.includes(name));
      faults.push(...loosened.map((name) => `.${name}: may now be missing`));
    }
    if (before.items) faults.push(...under("[]", compare(before.items, now.items ?? {}, role)));
    if (typeof before.additionalProperties === "object") {
      const rest = now.additionalProperties;
      faults.push(
        ...under(".*", typeof rest === "object" ? compare(before.additionalProperties, rest, role) : [": has gone"]),
      );
    }
    for (const [index, argument] of (before.typeArguments ?? []).entries())
      faults.push(...compare(argument, now.typeArguments?.[index] ?? {}, role));
    for (const { parameters, returns } of before.calls ?? []) {
      const overloads = (now.calls ?? []).map((call) => [
        ...under("(arguments)", compare(parameters, call.parameters, OPPOSITE[role])),
        ...under("()", compare(returns, call.returns, role)),
      ]);
      faults.push(...(fewest(overloads) ?? [": can no longer be called"]));
    }
    return faults;
  }

  return Object.entries(released.parts).flatMap(([name, { role, shape }]) =>
    under(name, today.parts[name] ? compare(shape, today.parts[name].shape, role) : [": has gone"]),
  );
}

function tightened(before: Shape, now: Shape): string[] {
  const words = [
    ...UPPER_BOUNDS.filter((bound) => Number(now[bound] ?? Infinity) < Number(before[bound] ?? Infinity)),
    ...LOWER_BOUNDS.filter((bound) => Number(now[bound] ?? -Infinity) > Number(before[bound] ?? -Infinity)),
    ...["pattern", "format"].filter((word) => now[word] && now[word] !== before[word]),
    ...(before.type === "number" && now.type === "integer" ? ["type"] : []),
    ...(now.additionalProperties === false && before.additionalProperties !== false ? ["additionalProperties"] : []),
  ];
  return words.map((word) => `: its ${word} is now ${now[word]}`);
}
