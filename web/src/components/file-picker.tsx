import { type ReactElement, type ReactNode, useRef } from "react";

interface FilePickerProps {
  accept?: string;
  multiple?: boolean;
  onFiles(files: File[]): void;
  children(open: () => void): ReactNode;
}

/** Lets any button open the browser's file chooser. */
export function FilePicker({ accept, multiple, onFiles, children }: FilePickerProps): ReactElement {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      {children(() => input.current?.click())}
      <input
        ref={input}
        hidden
        type="file"
        accept={accept}
        multiple={multiple}
        onChange={({ target }) => {
          onFiles([...(target.files ?? [])]);
          target.value = "";
        }}
      />
    </>
  );
}
