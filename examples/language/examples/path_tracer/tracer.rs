//! The path tracer itself. Without its attributes, it is the plain Rust that one would run under rayon.

use bytemuck::{Pod, Zeroable};
use gpu_sched::glam::Vec3;
use gpu_sched::{Index, KernelType};
use gpu_sched::{kernel, kernel_fn};

const BOUNCES: u32 = 12;
/// A ray does not hit the surface that it leaves.
const NEAREST: f32 = 1e-3;

#[derive(Clone, Copy, KernelType)]
pub enum Material {
    Matte(Vec3),
    Metal { colour: Vec3, roughness: f32 },
    Glass { index: f32 },
}

/// An array holds only `Pod`, so a sphere keeps its material in plain numbers.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Sphere {
    centre: Vec3,
    radius: f32,
    colour: Vec3,
    /// The roughness of a metal, or the index of a glass.
    detail: f32,
    kind: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Camera {
    eye: Vec3,
    ahead: Vec3,
    right: Vec3,
    up: Vec3,
}

#[derive(Clone, Copy, KernelType)]
struct Ray {
    origin: Vec3,
    /// Of length 1.
    direction: Vec3,
}

#[derive(Clone, Copy, KernelType)]
struct Hit {
    point: Vec3,
    outward: Vec3,
    material: Material,
}

#[derive(Clone, Copy, KernelType)]
struct Scene<'a> {
    spheres: &'a [Sphere],
}

#[derive(Clone, Copy, KernelType)]
struct Random(u32);

#[kernel_fn]
impl Random {
    /// From 0 to 1.
    fn next(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        let word = (self.0 >> ((self.0 >> 28) + 4) ^ self.0).wrapping_mul(277_803_737);
        ((word >> 22 ^ word) >> 8) as f32 * (1.0 / 16_777_216.0)
    }

    /// Of length 1, from a point in a disc.
    fn direction(&mut self) -> Vec3 {
        loop {
            let (u, v) = (2.0 * self.next() - 1.0, 2.0 * self.next() - 1.0);
            let square = u * u + v * v;
            if square < 1.0 {
                let scale = 2.0 * (1.0 - square).sqrt();
                return Vec3::new(u * scale, v * scale, 1.0 - 2.0 * square);
            }
        }
    }
}

#[kernel_fn]
impl Sphere {
    pub fn new(centre: Vec3, radius: f32, material: Material) -> Self {
        let (kind, colour, detail) = match material {
            Material::Matte(colour) => (0, colour, 0.0),
            Material::Metal { colour, roughness } => (1, colour, roughness),
            Material::Glass { index } => (2, Vec3::ONE, index),
        };
        Self { centre, radius, colour, detail, kind }
    }

    fn material(&self) -> Material {
        match self.kind {
            0 => Material::Matte(self.colour),
            1 => Material::Metal { colour: self.colour, roughness: self.detail },
            _ => Material::Glass { index: self.detail },
        }
    }

    /// How far along the ray it is first met.
    fn distance_along(&self, ray: Ray) -> Option<f32> {
        let to_centre = self.centre - ray.origin;
        let middle = to_centre.dot(ray.direction);
        let square = middle * middle - to_centre.length_squared() + self.radius * self.radius;
        if square < 0.0 {
            return None;
        }
        let half = square.sqrt();
        Some(if middle - half > NEAREST { middle - half } else { middle + half }).filter(|&it| it > NEAREST)
    }
}

#[kernel_fn]
impl Scene<'_> {
    fn hit(&self, ray: Ray) -> Option<Hit> {
        let mut nearest: Option<(usize, f32)> = None;
        for (at, sphere) in self.spheres.iter().enumerate() {
            if let Some(distance) = sphere.distance_along(ray)
                && nearest.is_none_or(|(_, least)| distance < least)
            {
                nearest = Some((at, distance));
            }
        }
        let (at, distance) = nearest?;
        let (sphere, point) = (self.spheres[at], ray.origin + ray.direction * distance);
        Some(Hit { point, outward: (point - sphere.centre) / sphere.radius, material: sphere.material() })
    }

    /// The light that comes back along a ray.
    fn light(&self, mut ray: Ray, random: &mut Random) -> Vec3 {
        let mut tint = Vec3::ONE;
        for _ in 0..BOUNCES {
            let Some(hit) = self.hit(ray) else {
                let height = 0.5 * (ray.direction.y + 1.0);
                return tint * (Vec3::splat(1.0 - height) + Vec3::new(0.5, 0.7, 1.0) * height);
            };
            let Some((colour, direction)) = hit.scatter(ray.direction, random) else { break };
            tint *= colour;
            ray = Ray { origin: hit.point, direction: direction / direction.length() };
        }
        Vec3::ZERO
    }
}

#[kernel_fn]
impl Hit {
    /// The surface's colour and where the light goes on, unless it is absorbed.
    fn scatter(&self, incoming: Vec3, random: &mut Random) -> Option<(Vec3, Vec3)> {
        let is_entering = incoming.dot(self.outward) < 0.0;
        let normal = if is_entering { self.outward } else { -self.outward };
        let (cosine, jitter) = (-incoming.dot(normal), random.direction());
        let mirrored = incoming + 2.0 * cosine * normal;
        match self.material {
            Material::Matte(colour) => Some((colour, normal + 0.999 * jitter)),
            Material::Metal { colour, roughness } => {
                let direction = mirrored + roughness * jitter;
                (direction.dot(normal) > 0.0).then_some((colour, direction))
            }
            Material::Glass { index } => {
                let ratio = if is_entering { 1.0 / index } else { index };
                let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
                let (head_on, slant) = ((1.0 - ratio) / (1.0 + ratio), 1.0 - cosine);
                let reflects =
                    head_on * head_on + (1.0 - head_on * head_on) * slant * slant * slant * slant * slant;
                if square < 0.0 || random.next() < reflects {
                    return Some((Vec3::ONE, mirrored));
                }
                Some((Vec3::ONE, ratio * incoming + (ratio * cosine - square.sqrt()) * normal))
            }
        }
    }
}

impl Camera {
    /// `height` is that of the picture at a distance of 1.
    pub fn new(eye: Vec3, target: Vec3, height: f32) -> Self {
        let ahead = (target - eye).normalize();
        let right = ahead.cross(Vec3::Y).normalize();
        Self { eye, ahead, right: right * height, up: right.cross(ahead) * height }
    }
}

/// The mean light of a pixel.
#[kernel]
pub fn shade(at: Index, camera: Camera, spheres: &[Sphere], samples: u32) -> Vec3 {
    let (scene, mut random) = (Scene { spheres }, Random((at.flat() as u32).wrapping_mul(0x9e37_79b9)));
    let (width, height) = (at.width() as f32, at.height() as f32);
    let lights = (0..samples).map(|_| {
        let x = (at.x() as f32 + random.next() - 0.5 * width) / height;
        let y = 0.5 - (at.y() as f32 + random.next()) / height;
        let direction = camera.ahead + x * camera.right + y * camera.up;
        scene.light(Ray { origin: camera.eye, direction: direction / direction.length() }, &mut random)
    });
    lights.sum::<Vec3>() / samples as f32
}

/// Three large spheres on a huge one, with this many rows of small ones both in front of them and behind.
pub fn still_life(rows: i32) -> (Camera, Vec<Sphere>) {
    let mut spheres = vec![
        Sphere::new(Vec3::new(0.0, -1000.0, 0.0), 1000.0, Material::Matte(Vec3::splat(0.5))),
        Sphere::new(Vec3::new(-2.2, 1.0, 0.0), 1.0, Material::Matte(Vec3::new(0.7, 0.25, 0.1))),
        Sphere::new(Vec3::new(0.0, 1.0, 0.0), 1.0, Material::Glass { index: 1.5 }),
        Sphere::new(
            Vec3::new(2.2, 1.0, 0.0),
            1.0,
            Material::Metal { colour: Vec3::new(0.8, 0.7, 0.5), roughness: 0.0 },
        ),
    ];
    let mut random = Random(7);
    let column = |x| (-1 - rows..-1).chain(1..=rows).map(move |z| (x as f32, z as f32));
    for (x, z) in (-2 - rows..2 + rows).flat_map(column) {
        let centre = Vec3::new(x + 0.2 + 0.6 * random.next(), 0.2, z + 0.2 + 0.6 * random.next());
        let colour = Vec3::new(random.next(), random.next(), random.next());
        let material = match random.next() {
            ..0.7 => Material::Matte(colour * colour),
            0.7..0.9 => Material::Metal { colour: 0.5 + 0.5 * colour, roughness: 0.4 * random.next() },
            _ => Material::Glass { index: 1.5 },
        };
        spheres.push(Sphere::new(centre, 0.2, material));
    }
    (Camera::new(Vec3::new(3.0, 2.5, 11.0), Vec3::new(0.0, 0.6, 0.0), 0.42), spheres)
}
