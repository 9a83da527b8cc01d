//! A GLX context of the caller's that a guard displaces, and that the caller then destroys.

use std::ptr::{null, null_mut};

use gpu_sys::gl::Binding;
use testkit::{Need, Result, Suite};
use x11_dl::glx::{self, Glx};
use x11_dl::xlib::{self, Xlib};

use crate::rig::{Rig, Side, same};
use crate::steps::{read, write};

pub fn register(suite: &mut Suite, rig: Rig) {
    if !rig.nvidia {
        rig.test(suite, "displaced::a_context_may_die_under_a_guard", may_die).needs(Need::Glx).isolated();
    }
}

fn may_die(rig: Rig) -> Result {
    let (x, glx, bridge) = (Xlib::open()?, Glx::open()?, rig.bridge()?);
    let ends = ["nothing", "the context", "the drawable", "the display"];
    for (kind, destroyed) in
        ["pbuffer", "window", "GLX window"].into_iter().flat_map(|kind| ends.map(|end| (kind, end)))
    {
        // SAFETY: each handle is checked by the next call, and is not used once it has been destroyed.
        unsafe {
            let (display, mut count) = ((x.XOpenDisplay)(null()), 0);
            assert!(!display.is_null());
            let wanted = [glx::GLX_DRAWABLE_TYPE, glx::GLX_PBUFFER_BIT | glx::GLX_WINDOW_BIT, 0];
            let configs =
                (glx.glXChooseFBConfig)(display, (x.XDefaultScreen)(display), wanted.as_ptr(), &mut count);
            assert!(count > 0);
            let size = [glx::GLX_PBUFFER_WIDTH, 1, glx::GLX_PBUFFER_HEIGHT, 1, 0];
            let (visual, root) =
                (*(glx.glXGetVisualFromFBConfig)(display, *configs), (x.XDefaultRootWindow)(display));
            let colormap = (x.XCreateColormap)(display, root, visual.visual, xlib::AllocNone);
            let mut set = xlib::XSetWindowAttributes { colormap, ..std::mem::zeroed() };
            let (class, mask) = (xlib::InputOutput as _, xlib::CWColormap | xlib::CWBorderPixel);
            let window = (x.XCreateWindow)(
                display,
                root,
                0,
                0,
                1,
                1,
                0,
                visual.depth,
                class,
                visual.visual,
                mask,
                &mut set,
            );
            let drawable = match kind {
                "pbuffer" => (glx.glXCreatePbuffer)(display, *configs, size.as_ptr()),
                "window" => window,
                _ => (glx.glXCreateWindow)(display, *configs, window, null()),
            };
            let context = (glx.glXCreateNewContext)(display, *configs, glx::GLX_RGBA_TYPE, null_mut(), 1);
            assert_ne!((glx.glXMakeContextCurrent)(display, drawable, drawable, context), 0);

            let (callers, guard) = (Binding::current(), bridge.gl()?);
            match destroyed {
                "the context" => (glx.glXDestroyContext)(display, context),
                "the drawable" if kind == "pbuffer" => (glx.glXDestroyPbuffer)(display, drawable),
                "the drawable" => drop((x.XDestroyWindow)(display, window)),
                "the display" => drop((x.XCloseDisplay)(display)),
                _ => {}
            }
            drop(guard);
            assert_eq!(Binding::current(), callers.filter(|_| destroyed == "nothing"), "{kind}, {destroyed}");
            Binding::make_current(None)?;
        }
        let mut buffer = bridge.buffer(2)?;
        write(&mut buffer, Side::Gl, &[3u8, 4])?;
        same(&read(&mut buffer, Side::OpenCl)?, &[3, 4], destroyed)?;
    }
    Ok(())
}
