import { type Issues, quote, shortList } from "../issues.js";
import { isResourceType } from "./definitions.js";
import { has, type Json, listOf, objectOf } from "./json.js";

/** The type and id in an address such as `Patient/1` or `https://host/fhir/Patient/1/_history/2`. */
export function restfulTarget(url: string): { type: string; id: string } | undefined {
  const parts = url.split("/");
  const [type, id] = parts.at(-2) === "_history" ? parts.slice(-4, -2) : parts.slice(-2);
  return type && id && isResourceType(type) && !url.includes("?") ? { type, id } : undefined;
}

/** A resource and those it contains: the reach of a local reference such as `#doctor`. */
export class LocalScope {
  private readonly contained: Json[];
  private readonly byId: Map<unknown, Json>;
  private readonly linked = new Set<string>();
  private readonly linkingBack = new Set<Json>();

  constructor(
    private readonly container: Json,
    private readonly issues: Issues,
  ) {
    this.contained = listOf(container.contained).map(objectOf);
    this.byId = new Map(this.contained.map((resource) => [resource.id, resource]));
  }

  /** Notes a reference or URI that stands in `resource`. */
  noteLink(url: string, resource: Json): void {
    if (url === "#") this.linkingBack.add(resource);
    else if (url.startsWith("#")) this.linked.add(url.slice(1));
  }

  checkReference({ reference, type: stated }: Json, allowed: string[], path: string): void {
    if (typeof reference !== "string") return;
    const isLocal = reference.startsWith("#");
    const local = reference === "#" ? this.container : this.byId.get(reference.slice(1));
    if (isLocal && !local) {
      this.issues.error(path, `Unable to resolve ${quote(reference)}: no contained resource has that id (ref-1).`);
      return;
    }
    if (/\s/.test(reference) && !reference.includes("?")) {
      this.issues.error(`${path}.reference`, `The reference ${quote(reference)} cannot contain whitespace.`);
    }

    const type = isLocal ? local?.resourceType : restfulTarget(reference)?.type;
    if (typeof type !== "string") return;
    if (typeof stated === "string" && isResourceType(stated) && stated !== type) {
      this.issues.error(`${path}.type`, `The type is ${stated}, but the reference points to a ${type}.`);
    }
    if (allowed.length > 0 && !allowed.includes(type)) {
      // An address only suggests what is behind it; a contained resource is there to see.
      const message = `The reference points to a ${type}, but the target must be one of ${shortList(allowed)}.`;
      this.issues.add(isLocal ? "error" : "warning", path, message);
    }
  }

  /** Call it last, when every link has been noted. */
  checkContained(path: string): void {
    this.contained.forEach((resource, index) => {
      const error = (message: string): void => this.issues.error(`${path}.contained[${index}]`, message);
      const meta = objectOf(resource.meta);
      if (has(resource, "contained")) error("A contained resource cannot contain others (dom-2).");
      if (has(meta, "versionId") || has(meta, "lastUpdated")) {
        error("A contained resource cannot have meta.versionId or meta.lastUpdated (dom-4).");
      }
      if (has(meta, "security")) error("A contained resource cannot have a security label (dom-5).");
      if (typeof resource.id !== "string") {
        error("A contained resource must have an id.");
        return;
      }
      if (this.byId.get(resource.id) !== resource) error(`Duplicate id ${quote(resource.id)} in contained resources.`);
      if (!this.linked.has(resource.id) && !this.linkingBack.has(resource)) {
        error(`The contained resource ${quote(resource.id)} is not referenced by its container (dom-3).`);
      }
    });
  }
}
