// The entry points that read harnesses' records. The build keeps them apart from what a controller loads.
export const loadMonitor = () => import('../monitor/serve');
export const loadCheck = () => import('./check');
export const loadDoctor = () => import('./doctor');
