import type { Image } from "../../../src/protocol/runs.js";

// The server's limits, checked here too so that an image is refused when it is added, not when the message is sent.
export const MAX_IMAGES = 10;
const MAX_IMAGE_LENGTH = 5 * 1024 * 1024;
export const IMAGE_TYPES: readonly Image["mediaType"][] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export interface Attachment {
  id: number;
  file: File;
  image: Image;
}

let lastId = 0;

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = (): void => resolve(String(reader.result).replace(/^[^,]*,/, ""));
    reader.onerror = (): void => reject(new Error(`${file.name} could not be read.`));
    reader.readAsDataURL(file);
  });
}

export async function toAttachment(file: File): Promise<Attachment> {
  const mediaType = IMAGE_TYPES.find((type) => type === file.type);
  if (!mediaType || file.size === 0) throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
  if ((file.size * 4) / 3 > MAX_IMAGE_LENGTH) throw new Error(`${file.name} is over 3.9 MB. Make it smaller first.`);
  return { id: ++lastId, file, image: { mediaType, data: await base64Of(file) } };
}
