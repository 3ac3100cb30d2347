// The entry points that read harnesses' transcripts. The build keeps them apart from what a controller loads.
export const loadMonitor = () => import('../monitor/server/serve');
export const loadCheck = () => import('./check');
export const loadDoctor = () => import('./doctor');
