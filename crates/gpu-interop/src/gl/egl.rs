//! A headless EGL context on the best-placed device.

use std::rc::Rc;
use std::sync::OnceLock;

use glutin::api::egl::device::Device;
use glutin::api::egl::display::Display;
use glutin::config::{Api, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{AsRawContext, ContextApi, ContextAttributesBuilder, RawContext, Version};
use glutin::display::{AsRawDisplay, GlDisplay, RawDisplay};
use glutin::error::ErrorKind;
use gpu_sys::Uuid;
use gpu_sys::gl::{Binding, WindowSystem};

use super::Context;
use crate::{Error, Result};

fn unavailable(reason: impl ToString) -> Error {
    Error::NoGlContext {
        system: "EGL",
        reason: reason.to_string(),
        remedy: "install libEGL and your GPU's EGL driver (`libegl1`; `libegl-mesa0` renders in software); \
                 a container needs NVIDIA_DRIVER_CAPABILITIES=all",
    }
}

/// Opens a context on the GPU `near`, or else on any GPU, or else on a software renderer.
///
/// EGL numbers its devices in its own way, and only a context tells which GPU one of them is.
pub(super) fn open(near: Option<Uuid>) -> Result<Rc<Context>> {
    let mut best: Result<Rc<Context>> = Err(unavailable("it lists no device"));
    for (device, display) in devices()? {
        // SAFETY: no native display is passed.
        let display = display.get_or_init(|| unsafe { Display::with_device(device, None) });
        match (display.as_ref().map_err(unavailable).and_then(open_on), &best) {
            (Ok(context), _) if near.is_some() && context.facts.identity.uuid == near => return Ok(context),
            (Ok(context), Ok(held)) if context.facts.software || !held.facts.software => {}
            (Err(_), Ok(_)) => {}
            (opened, _) => best = opened,
        }
    }
    best
}

type LazyDisplay = OnceLock<glutin::error::Result<Display>>;

/// EGL has one display for each device, shared with everything else in the process, so they are never ended.
fn devices() -> Result<&'static [(Device, LazyDisplay)]> {
    static DEVICES: OnceLock<glutin::error::Result<Vec<(Device, LazyDisplay)>>> = OnceLock::new();
    let list = || Ok(Device::query_devices()?.map(|device| (device, OnceLock::new())).collect());
    DEVICES.get_or_init(list).as_deref().map_err(unavailable)
}

fn open_on(display: &Display) -> Result<Rc<Context>> {
    let (_, native) = create(display, ConfigSurfaceTypes::empty()).map_err(unavailable)?;
    let (RawDisplay::Egl(raw_display), RawContext::Egl(context)) =
        (display.raw_display(), native.raw_context())
    else {
        return Err(unavailable("glutin gave handles of another window system"));
    };
    let none = std::ptr::null_mut();
    let binding = Binding {
        system: WindowSystem::Egl,
        display: raw_display.cast_mut(),
        context: context.cast_mut(),
        draw: none,
        read: none,
    };
    // SAFETY: the display is never ended, and the result owns the context, whose handle nobody else has.
    unsafe { Context::new(binding, |name| display.get_proc_address(name), Some(Box::new(native))) }
}

/// Makes a core context through either window system: 4.5, or else 3.3.
pub(super) fn create<D: GlDisplay>(
    display: &D,
    surfaces: ConfigSurfaceTypes,
) -> glutin::error::Result<(D::Config, D::NotCurrentContext)> {
    let template = ConfigTemplateBuilder::new().with_api(Api::OPENGL).with_surface_type(surfaces).build();
    // SAFETY: the template names no native window.
    let config = unsafe { display.find_configs(template) }?.next().ok_or(ErrorKind::BadConfig)?;
    let at = |major, minor| {
        let api = ContextApi::OpenGl(Some(Version::new(major, minor)));
        // SAFETY: the attributes name no native window.
        unsafe {
            display
                .create_context(&config, &ContextAttributesBuilder::new().with_context_api(api).build(None))
        }
    };
    let context = at(4, 5).or_else(|_| at(3, 3))?;
    Ok((config, context))
}
