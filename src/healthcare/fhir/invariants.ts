import { has, type Json, listOf, objectOf, objectsOf } from "./json.js";

/** One of the specification's rules across elements, under the specification's key. */
export interface Invariant {
  key: string;
  message: string;
  holds(node: Json): boolean;
}

const UCUM = "http://unitsofmeasure.org";

function rule(key: string, message: string, holds: Invariant["holds"]): Invariant {
  return { key, message, holds };
}

function needs(key: string, given: string, needed: string): Invariant {
  return rule(key, `With ${given}, ${needed} is required`, (node) => !has(node, given) || has(node, needed));
}

function notBoth(key: string, one: string, other: string): Invariant {
  return rule(key, `It cannot have both ${one} and ${other}`, (node) => !has(node, one) || !has(node, other));
}

function anyOf(key: string, ...names: string[]): Invariant {
  return rule(key, `It must have ${names.join(" or ")}`, (node) => names.some((name) => has(node, name)));
}

function oneOf(key: string, ...names: string[]): Invariant {
  const holds = (node: Json): boolean => names.filter((name) => has(node, name)).length === 1;
  return rule(key, `It must have exactly one of ${names.join(", ")}`, holds);
}

function isOneOf(value: unknown, ...codes: string[]): boolean {
  return typeof value === "string" && codes.includes(value);
}

function hasCode(concept: unknown, ...codes: string[]): boolean {
  return objectsOf(objectOf(concept).coding).some(({ code }) => isOneOf(code, ...codes));
}

/** Dates of different precision are compared as far as both go. */
function inOrder(first: unknown, second: unknown): boolean {
  if (typeof first === "number" && typeof second === "number") return first <= second;
  if (typeof first !== "string" || typeof second !== "string") return true;
  if (first.includes("T") && second.includes("T")) return !(Date.parse(first) > Date.parse(second));
  const shared = Math.min(first.length, second.length);
  return first.slice(0, shared) <= second.slice(0, shared);
}

function ordered(key: string, first: string, second: string): Invariant {
  return rule(key, `${first} cannot be after ${second}`, (node) => inOrder(node[first], node[second]));
}

function uniqueInTree(key: string, branch: string, name: string): Invariant {
  const collect = (node: Json): unknown[] =>
    objectsOf(node[branch]).flatMap((child) => [...listOf(child[name]), ...collect(child)]);
  return rule(key, `Every ${branch} must have a unique ${name}`, (node) => {
    const values = collect(node);
    return new Set(values).size === values.length;
  });
}

const quantity = needs("qty-3", "code", "system");

function ucumQuantity(key: string): Invariant[] {
  const holds = (node: Json): boolean => (!has(node, "value") || has(node, "code")) && (node.system ?? UCUM) === UCUM;
  return [quantity, rule(key, "A value needs a code, and the system must be UCUM", holds)];
}

const DATA_TYPES: Record<string, Invariant[]> = {
  Extension: [oneOf("ext-1", "value[x]", "extension")],
  Attachment: [needs("att-1", "data", "contentType")],
  ContactPoint: [needs("cpt-2", "value", "system")],
  Period: [ordered("per-1", "start", "end")],
  Quantity: [quantity],
  Age: [...ucumQuantity("age-1"), rule("age-1", "An age must be positive", ({ value }) => !(Number(value) <= 0))],
  Count: ucumQuantity("cnt-3"),
  Distance: ucumQuantity("dis-1"),
  Duration: [quantity, needs("drt-1", "code", "value")],
  Range: [
    rule("rng-2", "low cannot be greater than high", (node) => {
      const [low, high] = [objectOf(node.low), objectOf(node.high)];
      return (low.code ?? low.unit) !== (high.code ?? high.unit) || inOrder(low.value, high.value);
    }),
    rule("sqty-1", "low and high cannot have a comparator", ({ low, high }) =>
      objectsOf([low, high]).every((end) => !has(end, "comparator")),
    ),
  ],
  Ratio: [needs("rat-1", "numerator", "denominator"), needs("rat-1", "denominator", "numerator")],
  Expression: [anyOf("exp-1", "expression", "reference")],
  "Timing.repeat": [
    needs("tim-1", "duration", "durationUnit"),
    needs("tim-2", "period", "periodUnit"),
    rule("tim-4", "duration cannot be negative", ({ duration }) => inOrder(0, duration)),
    rule("tim-5", "period cannot be negative", ({ period }) => inOrder(0, period)),
    needs("tim-6", "periodMax", "period"),
    needs("tim-7", "durationMax", "duration"),
    needs("tim-8", "countMax", "count"),
    needs("tim-9", "offset", "when"),
    notBoth("tim-10", "timeOfDay", "when"),
  ],
  ElementDefinition: [
    rule("eld-2", "min cannot be greater than max", ({ min, max }) => !(Number(min) > Number(max))),
    rule("eld-3", 'max must be a number or "*"', ({ max = "*" }) => /^(\*|\d+)$/.test(String(max))),
    notBoth("eld-8", "fixed[x]", "pattern[x]"),
  ],
};

const CLINICAL: Record<string, Invariant[]> = {
  AllergyIntolerance: [
    rule(
      "ait-1",
      "clinicalStatus is required unless it was entered in error",
      (node) => !has(node, "verificationStatus") || isError(node) || has(node, "clinicalStatus"),
    ),
    rule("ait-2", "What was entered in error cannot have a clinicalStatus", noStatusOnError),
  ],
  Appointment: [
    needs("app-2", "start", "end"),
    needs("app-2", "end", "start"),
    rule(
      "app-3",
      "Only a proposed, cancelled or waitlist appointment can lack start and end",
      (node) => has(node, "start") || isOneOf(node.status, "proposed", "cancelled", "waitlist"),
    ),
  ],
  "Appointment.participant": [anyOf("app-1", "type", "actor")],
  AppointmentResponse: [anyOf("apr-1", "participantType", "actor")],
  "AuditEvent.entity": [notBoth("sev-1", "name", "query")],
  "CarePlan.activity": [notBoth("cpl-3", "detail", "reference")],
  "Composition.section": [anyOf("cmp-1", "text", "entry", "section"), notBoth("cmp-2", "emptyReason", "entry")],
  Condition: [
    rule(
      "con-4",
      "An abated condition must be inactive, resolved or in remission",
      (node) =>
        !has(node, "abatement[x]") ||
        !has(node, "clinicalStatus") ||
        hasCode(node.clinicalStatus, "inactive", "resolved", "remission"),
    ),
    rule("con-5", "What was entered in error cannot have a clinicalStatus", noStatusOnError),
  ],
  "Condition.stage": [anyOf("con-1", "summary", "assessment")],
  "Condition.evidence": [anyOf("con-2", "code", "detail")],
  Consent: [anyOf("ppc-1", "policy", "policyRule")],
  FamilyMemberHistory: [notBoth("fhs-1", "age[x]", "born[x]"), needs("fhs-2", "estimatedAge", "age[x]")],
  "Goal.target": [needs("gol-1", "detail[x]", "measure")],
  Group: [rule("grp-1", "Only an actual group can have members", (node) => node.actual !== false || !node.member)],
  "Immunization.education": [anyOf("imm-1", "documentType", "reference")],
  List: [notBoth("lst-1", "emptyReason", "entry")],
  "MedicationAdministration.dosage": [anyOf("mad-1", "dose", "rate[x]")],
  MedicationDispense: [ordered("mdd-1", "whenPrepared", "whenHandedOver")],
  Observation: [notBoth("obs-6", "dataAbsentReason", "value[x]")],
  "Observation.referenceRange": [anyOf("obs-3", "low", "high", "text")],
  Organization: [
    anyOf("org-1", "name", "identifier"),
    rule("org-2", 'An address cannot have the use "home"', ({ address }) => noneAtHome(address)),
    rule("org-3", 'A telecom cannot have the use "home"', ({ telecom }) => noneAtHome(telecom)),
  ],
  "Patient.contact": [anyOf("pat-1", "name", "telecom", "address", "organization")],
  "RiskAssessment.prediction": [
    rule("ras-2", "A probability cannot be over 100", (node) => inOrder(node.probabilityDecimal, 100)),
  ],
  ServiceRequest: [needs("prr-1", "orderDetail", "code")],
  Task: [ordered("inv-1", "authoredOn", "lastModified")],
};

const FOUNDATION: Record<string, Invariant[]> = {
  CapabilityStatement: [anyOf("cpb-1", "rest", "messaging", "document")],
  CodeSystem: [uniqueInTree("csd-1", "concept", "code")],
  "Parameters.parameter": [oneOf("inv-1", "value[x]", "resource", "part")],
  Questionnaire: [uniqueInTree("que-2", "item", "linkId")],
  "Questionnaire.item": [
    rule("que-1", "A group must have items", (item) => item.type !== "group" || has(item, "item")),
    rule("que-1", "A display item cannot have items", (item) => item.type !== "display" || !has(item, "item")),
    notBoth("que-4", "answerOption", "answerValueSet"),
    notBoth("que-11", "answerOption", "initial"),
    rule(
      "que-12",
      "With more than two enableWhen, enableBehavior is required",
      (item) => listOf(item.enableWhen).length <= 2 || has(item, "enableBehavior"),
    ),
  ],
  "QuestionnaireResponse.item": [notBoth("qrs-1", "answer", "item")],
  StructureDefinition: [
    rule(
      "sdf-4",
      "Unless it is abstract, it must have a baseDefinition",
      (node) => node.abstract === true || has(node, "baseDefinition"),
    ),
    anyOf("sdf-6", "snapshot", "differential"),
  ],
  "ValueSet.compose.include": [
    anyOf("vsd-1", "valueSet", "system"),
    needs("vsd-2", "concept", "system"),
    needs("vsd-2", "filter", "system"),
    notBoth("vsd-3", "concept", "filter"),
  ],
  "ValueSet.expansion.contains": [anyOf("vsd-6", "code", "display"), needs("vsd-10", "code", "system")],
};

function isError(node: Json): boolean {
  return hasCode(node.verificationStatus, "entered-in-error");
}

function noStatusOnError(node: Json): boolean {
  return !isError(node) || !has(node, "clinicalStatus");
}

function noneAtHome(contacts: unknown): boolean {
  return objectsOf(contacts).every(({ use }) => use !== "home");
}

/** By the name of a type, or the path of an element that is defined in place. */
export const INVARIANTS: ReadonlyMap<string, Invariant[]> = new Map(
  Object.entries({ ...DATA_TYPES, ...CLINICAL, ...FOUNDATION }),
);
