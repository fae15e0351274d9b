import { X } from "lucide-react";
import { type ReactElement, useEffect, useRef } from "react";
import { IconButton } from "../components/button.js";
import type { Attachment } from "./images.js";

const THUMBNAIL_SIZE = 72;

/** Drawn on a canvas, so that it needs no blob: or data: address in the content security policy. */
async function drawThumbnail(file: File, canvas: HTMLCanvasElement | null): Promise<void> {
  const bitmap = await createImageBitmap(file);
  const side = Math.min(bitmap.width, bitmap.height);
  const [left, top] = [(bitmap.width - side) / 2, (bitmap.height - side) / 2];
  canvas?.getContext("2d")?.drawImage(bitmap, left, top, side, side, 0, 0, THUMBNAIL_SIZE, THUMBNAIL_SIZE);
  bitmap.close();
}

export function AttachmentChip({
  attachment: { file },
  onRemove,
}: {
  attachment: Attachment;
  onRemove(): void;
}): ReactElement {
  const canvas = useRef<HTMLCanvasElement>(null);
  // An image that cannot be drawn still has its name.
  useEffect(() => void drawThumbnail(file, canvas.current).catch(() => undefined), [file]);
  return (
    <div className="attachment">
      <canvas ref={canvas} width={THUMBNAIL_SIZE} height={THUMBNAIL_SIZE} />
      <span className="truncate">{file.name}</span>
      <IconButton small label={`Remove ${file.name}`} icon={X} onClick={onRemove} />
    </div>
  );
}
