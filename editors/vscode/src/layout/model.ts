// What the extension sends to the layout view's page.

export interface Fragment {
  /** Such as "A"; empty for a layout on its own. */
  name: string;
  caption: string;
  shape: number[];
  /** [thread][register] holds an element's coordinates. Threads count on through the warps. */
  lanes: number[][][];
}

export interface Drawing {
  title: string;
  lanesPerWarp: number;
  fragments: Fragment[];
}
