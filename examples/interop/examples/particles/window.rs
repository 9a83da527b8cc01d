//! The window, its GLX context, and the frames that are drawn in it.

use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use examples_interop::compute::{cuda_or_leave_out, opencl_beside};
use examples_interop::draw::{glow_name, screenshot, use_program};
use glutin::config::ConfigTemplateBuilder;
use glutin::context::{ContextAttributesBuilder, PossiblyCurrentContext};
use glutin::display::{Display, DisplayApiPreference};
use glutin::platform::x11::X11GlConfigExt;
use glutin::prelude::*;
use glutin::surface::{Surface, SurfaceAttributesBuilder, WindowSurface};
use gpu_interop::glow::{self, HasContext};
use gpu_interop::{Bridge, BufferGuard, SharedBuffer};
use gpu_sched::{Scheduler, kernel};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::platform::x11::{WindowAttributesExtX11, register_xlib_error_hook};
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::{Window, WindowId};

const COUNT: usize = 100_000;
const STEP: f32 = 0.02;
const SIDE: NonZeroU32 = NonZeroU32::new(640).unwrap();

/// Moves a position and a velocity on by one step, around a mass at the origin.
#[kernel]
fn orbit(p: &mut [f32; 4], step: f32) {
    let squared = p[0] * p[0] + p[1] * p[1] + 0.01;
    let pull = 0.1 * step / (squared * squared.sqrt());
    p[2] -= pull * p[0];
    p[3] -= pull * p[1];
    p[0] += step * p[2];
    p[1] += step * p[3];
}

const PLACE: &str = "#version 330
layout(location = 0) in vec4 particle;
out vec3 glow;
void main() {
    gl_Position = vec4(particle.xy, 0.0, 1.0);
    glow = mix(vec3(0.05, 0.12, 0.35), vec3(0.35, 0.18, 0.05), smoothstep(0.3, 0.7, length(particle.zw)));
}";
const SHADE: &str = "#version 330
in vec3 glow;
out vec4 colour;
void main() { colour = vec4(glow, 1.0); }";

/// Draws particles that orbit a mass.
#[derive(Parser)]
struct Options {
    /// Stop after this many frames, and check the particles against the CPU's.
    #[arg(long)]
    frames: Option<NonZeroU32>,
    /// Write the last frame to this PNG.
    #[arg(long, requires = "frames")]
    screenshot: Option<PathBuf>,
}

/// A bar of particles on circular orbits, which winds up into a spiral.
fn start() -> Vec<[f32; 4]> {
    let mut random = fastrand::Rng::with_seed(1);
    let particle = |index| {
        let radius = 0.05 + 0.85 * random.f32();
        let (sin, cos) = (index as f32 % 2.0 * std::f32::consts::PI + random.f32() - random.f32()).sin_cos();
        let speed = radius * (0.1 / (radius * radius + 0.01).powf(1.5)).sqrt();
        [radius * cos, radius * sin, -speed * sin, speed * cos]
    };
    (0..COUNT).map(particle).collect()
}

/// The fields are dropped in this order, so the context outlives the buffer and the window the context.
struct Scene {
    sched: Scheduler,
    particles: SharedBuffer<[f32; 4]>,
    on_cuda: bool,
    frames: u32,
    surface: Surface<WindowSurface>,
    context: PossiblyCurrentContext,
    window: Window,
}

fn for_compute(particles: &mut SharedBuffer<[f32; 4]>, on_cuda: bool) -> Result<BufferGuard<'_, [f32; 4]>> {
    Ok(if on_cuda { particles.cuda() } else { particles.opencl() }?)
}

impl Scene {
    fn new(events: &ActiveEventLoop) -> Result<Self> {
        let glx = DisplayApiPreference::Glx(Box::new(register_xlib_error_hook));
        // SAFETY: the event loop owns the X connection, and outlives the scene.
        let (display, config) = unsafe {
            let display = Display::new(events.display_handle()?.as_raw(), glx)?;
            let config =
                display.find_configs(ConfigTemplateBuilder::new().with_alpha_size(0).build())?.next();
            (display, config.context("GLX has no configuration for a window")?)
        };
        let visual = config.x11_visual().context("the GLX configuration has no visual")?.visual_id();
        let attributes = Window::default_attributes()
            .with_title("particles")
            .with_inner_size(PhysicalSize::new(SIDE.get(), SIDE.get()))
            .with_resizable(false)
            .with_x11_visual(visual as u32);
        let window = events.create_window(attributes)?;
        let handle = window.window_handle()?.as_raw();

        let cuda = cuda_or_leave_out("CUDA (OpenCL moves the particles instead)");
        let builder = match &cuda {
            Some(cuda) => Bridge::builder().cuda(cuda),
            None => Bridge::builder().opencl(&opencl_beside(None)?),
        };
        // SAFETY: the scene keeps the window, the surface and the context alive, on this thread, until the
        // buffer and the scheduler are gone.
        let (surface, context, bridge) = unsafe {
            let size = SurfaceAttributesBuilder::<WindowSurface>::new().build(handle, SIDE, SIDE);
            let surface = display.create_window_surface(&config, &size)?;
            let context =
                display.create_context(&config, &ContextAttributesBuilder::new().build(Some(handle)))?;
            let context = context.make_current(&surface)?;
            (surface, context, builder.current_gl(|name| display.get_proc_address(name)).build()?)
        };

        let mut particles = bridge.buffer(COUNT)?;
        println!("route: {}", particles.route());
        let mut guard = particles.gl()?;
        guard.write(&start())?;
        let gl = guard.glow();
        // SAFETY: the context is current, and each vertex is one element of the buffer.
        unsafe {
            use_program(gl, PLACE, SHADE)?;
            gl.bind_buffer(glow::ARRAY_BUFFER, Some(glow::NativeBuffer(glow_name(guard.name())?)));
            gl.vertex_attrib_pointer_f32(0, 4, glow::FLOAT, false, 0, 0);
            gl.enable_vertex_attrib_array(0);
            gl.enable(glow::BLEND);
            gl.blend_func(glow::ONE, glow::ONE);
        }
        drop(guard);
        let on_cuda = cuda.is_some();
        let sched = Scheduler::builder().device(for_compute(&mut particles, on_cuda)?.device()).build()?;
        Ok(Self { sched, particles, on_cuda, frames: 0, surface, context, window })
    }

    /// Moves and draws the particles, and says whether that was the last frame.
    fn frame(&mut self, options: &Options) -> Result<bool> {
        let done = self.sched.run(orbit(&mut for_compute(&mut self.particles, self.on_cuda)?, STEP))?;
        self.frames += 1;
        let last = options.frames.is_some_and(|frames| frames.get() == self.frames);

        let guard = self.particles.gl_for_reading()?;
        // SAFETY: the context is current, and the buffer has this many vertices.
        let picture = unsafe {
            guard.glow().clear(glow::COLOR_BUFFER_BIT);
            guard.glow().draw_arrays(glow::POINTS, 0, COUNT as i32);
            last.then(|| screenshot(guard.glow(), SIDE.get(), SIDE.get())).transpose()?
        };
        self.surface.swap_buffers(&self.context)?;
        self.window.request_redraw();
        let Some(picture) = picture else { return Ok(false) };

        if let Some(file) = &options.screenshot {
            picture.save(file).with_context(|| format!("cannot write {}", file.display()))?;
        }
        for (mut expected, seen) in start().into_iter().zip(guard.to_vec()?).step_by(100) {
            (0..self.frames).for_each(|_| orbit::item(&mut expected, STEP));
            ensure!(seen == expected, "GL has a particle at {seen:?}, and the CPU has it at {expected:?}");
            let [x, y] = [seen[0], -seen[1]].map(|at| ((at + 1.0) * 0.5 * SIDE.get() as f32) as u32);
            let lit =
                |dx, dy| picture.get_pixel_checked(x + dx - 1, y + dy - 1).is_some_and(|pixel| pixel[2] > 0);
            ensure!((0..9).any(|near| lit(near % 3, near / 3)), "nothing was drawn at ({x}, {y})");
        }
        println!(
            "{}\nafter {} frames, the particles are drawn where the CPU puts them",
            done.report, self.frames
        );
        Ok(true)
    }
}

struct App {
    options: Options,
    scene: Option<Scene>,
    outcome: Result<()>,
}

impl App {
    fn stop_if(&mut self, events: &ActiveEventLoop, finished: Result<bool>) {
        if !matches!(finished, Ok(false)) {
            (self.scene, self.outcome) = (None, finished.map(drop));
            events.exit();
        }
    }
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let started = Scene::new(events).map(|scene| self.scene.insert(scene).window.request_redraw());
        self.stop_if(events, started.map(|()| false));
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let finished = match (&mut self.scene, event) {
            (Some(scene), WindowEvent::RedrawRequested) => scene.frame(&self.options),
            (Some(_), WindowEvent::CloseRequested) => Ok(true),
            _ => Ok(false),
        };
        self.stop_if(events, finished);
    }
}

/// winit panics where it cannot set up a keyboard, though this window needs none.
fn check_keyboard_support() -> Result<()> {
    let xkb =
        xkbcommon_dl::xkbcommon_option().filter(|_| xkbcommon_dl::x11::xkbcommon_x11_option().is_some());
    let xkb = xkb.context("a window needs libxkbcommon-x11; install it (`libxkbcommon-x11-0` on Debian)")?;
    // SAFETY: the call takes only flags.
    let context = unsafe { (xkb.xkb_context_new)(xkbcommon_dl::xkb_context_flags::XKB_CONTEXT_NO_FLAGS) };
    ensure!(
        !context.is_null(),
        "a window needs the XKB keyboard data; install it (`xkb-data` on Debian), or set XKB_CONFIG_ROOT to its folder"
    );
    // SAFETY: the context is ours, and is not used again.
    unsafe { (xkb.xkb_context_unref)(context) };
    Ok(())
}

pub fn run() -> Result<()> {
    let mut app = App { options: Options::parse(), scene: None, outcome: Ok(()) };
    check_keyboard_support()?;
    EventLoop::new().context("a window needs an X display; try xvfb-run")?.run_app(&mut app)?;
    app.outcome
}
