import { join } from "node:path";
import { ModifierFlags } from "typescript/ast";
import { API, SymbolFlags, TypeFlags } from "typescript/sync";

/** Asks the compiler for the type of each export, down to the last member. Another package's type is only named. */
export function exportedTypes(folder, entries) {
  const api = new API({ cwd: folder });
  const { options } = api.parseCommandLine(["--module", "nodenext", "--strict", "--types", "node"]);
  const program = api.createProgram(Object.values(entries), options);
  const { checker } = program.getProject();
  const surface = { parts: {}, definitions: {} };
  const references = new Map();

  const isForeign = (symbol) => symbol?.declarations.every(({ path }) => !path.startsWith(join(folder, "dist")));
  const isHidden = ({ name, valueDeclaration }) =>
    name === "prototype" ||
    name.includes("#") ||
    (valueDeclaration?.path.startsWith(join(folder, "dist")) &&
      valueDeclaration.resolve().modifierFlags & ModifierFlags.Private);

  function shapeOf(type) {
    if (type.flags & (TypeFlags.Any | TypeFlags.Unknown)) return {};
    if (type.flags & TypeFlags.Never) return { anyOf: [] };
    if (type.flags & TypeFlags.Boolean) return { type: "boolean" };
    if (type.isLiteralType()) return { const: type.value };
    if (type.flags & TypeFlags.StringLike) return { type: "string" };
    if (type.flags & TypeFlags.Instantiable)
      return shapeOf(checker.getBaseConstraintOfType(type) ?? checker.getAnyType());
    if (type.isIntrinsicType()) return { type: type.intrinsicName };

    const alias = type.getAliasSymbol();
    if (isForeign(alias) && type.getAliasTypeArguments().length === 0) return { type: alias.name };
    if (type.isUnionType() && !alias) return unionOf(type);
    if (checker.isArrayType(type)) return { type: "array", items: shapeOf(checker.getTypeArguments(type)[0]) };
    if (type.isTupleType()) return { type: "array", typeArguments: checker.getTypeArguments(type).map(shapeOf) };
    const symbol = type.getSymbol();
    if (isForeign(symbol) && symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface)) {
      const typeArguments = type.isTypeReference() && !type.isClassOrInterface() ? checker.getTypeArguments(type) : [];
      return { type: symbol.name, ...(typeArguments.length > 0 && { typeArguments: typeArguments.map(shapeOf) }) };
    }

    if (!references.has(type.id)) {
      const name = `${(alias ?? symbol)?.name.replace(/^__.*/, "") ?? ""}#${references.size}`;
      references.set(type.id, name);
      surface.definitions[name] = type.isUnionType() ? unionOf(type) : objectOf(type);
    }
    return { $ref: references.get(type.id) };
  }

  function unionOf(type) {
    const members = type.getTypes().map(shapeOf);
    const isBoolean = (member) => typeof member.const === "boolean";
    const whole = members.filter(isBoolean).length === 2;
    const anyOf = whole ? [{ type: "boolean" }, ...members.filter((member) => !isBoolean(member))] : members;
    return anyOf.every((member) => "const" in member) ? { enum: anyOf.map((member) => member.const) } : { anyOf };
  }

  function membersOf(members) {
    const properties = members.map(({ name, symbol, optional }) => {
      const shape = shapeOf(checker.getTypeOfSymbol(symbol));
      const given = optional && shape.anyOf?.filter(({ type }) => type !== "undefined");
      return [name, given ? (given.length === 1 ? given[0] : { anyOf: given }) : shape];
    });
    const required = members.filter(({ optional }) => !optional).map(({ name }) => name);
    return { type: "object", properties: Object.fromEntries(properties), required };
  }

  function callOf(signature) {
    const parameters = signature.getParameters().map((symbol, index) => {
      const { questionToken, initializer, dotDotDotToken } = symbol.valueDeclaration?.resolve() ?? {};
      return { name: String(index), symbol, optional: questionToken ?? initializer ?? dotDotDotToken };
    });
    return { parameters: membersOf(parameters), returns: shapeOf(signature.getReturnType()) };
  }

  function objectOf(type) {
    const members = type
      .getProperties()
      .filter((symbol) => !isHidden(symbol))
      .map((symbol) => ({
        name: symbol.name.replace(/^__@(\w+)@\d+$/, "[Symbol.$1]"),
        symbol,
        optional: symbol.flags & SymbolFlags.Optional,
      }));
    const calls = [...type.getCallSignatures(), ...type.getConstructSignatures()].map(callOf);
    const rest = type.getStringIndexType();
    return {
      ...(members.length > 0 && membersOf(members)),
      type: calls.length > 0 ? "function" : "object",
      ...(calls.length > 0 && { calls }),
      ...(rest && { additionalProperties: shapeOf(rest) }),
    };
  }

  for (const [entry, file] of Object.entries(entries)) {
    for (const exported of checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))) {
      const symbol = exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const name = `${entry} ${exported.name}`;
      if (symbol.flags & SymbolFlags.Value)
        surface.parts[`export ${name}`] = { role: "got", shape: shapeOf(checker.getTypeOfSymbol(symbol)) };
      if (symbol.flags & SymbolFlags.Type)
        surface.parts[`type ${name}`] = { role: "named", shape: shapeOf(checker.getDeclaredTypeOfSymbol(symbol)) };
    }
  }
  api.close();
  return surface;
}
