import { shorten } from "../../util/text.js";

/** It quotes the request, whose address or list of refs may be far longer than is worth reading. */
const MAX_LENGTH = 2000;

/** Why a command's request was not carried out, in a sentence or two for the model and the person. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status = 403,
  ) {
    super(shorten(message, MAX_LENGTH));
  }
}
